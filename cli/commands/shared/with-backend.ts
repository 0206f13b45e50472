import type { Command } from 'commander';
import type { Settings } from '../../../core/settings/settings.js';
import type { Backend } from '../../base/backend.js';
import { openBackend } from '../../operations/open-backend.js';
import { type Terminal, terminalLog } from '../../output/progress.js';
import { settingsOf } from './settings.js';

export interface CommandContext {
  readonly settings: Settings;
  readonly backend: Backend;
  readonly terminal: Terminal;
}

/** Loads the settings that `--config` names and opens the backend that `--aws` chooses, for one command. */
export async function withBackend(
  command: Command,
  work: (context: CommandContext) => Promise<void>,
): Promise<void> {
  const { aws } = command.optsWithGlobals<{ aws?: boolean }>();
  const settings = await settingsOf(command);
  const terminal = terminalLog(process.stderr);
  const backend = await openBackend({ aws, settings, log: terminal.log });
  try {
    await work({ settings, backend, terminal });
  } finally {
    terminal.clearProgress();
    await backend.close();
  }
}
