import type { Command } from 'commander';
import type { Settings } from '../../../core/settings/settings.js';

/** Loads the settings that `--config` names. */
export async function settingsOf(command: Command): Promise<Settings> {
  const { loadSettings } = await import('../../base/settings-file.js');
  return loadSettings(command.optsWithGlobals<{ config: string }>().config);
}
