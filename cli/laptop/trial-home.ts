import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Log } from '../../core/base/ports.js';
import type { Settings } from '../../core/settings/settings.js';
import { type CommandHome, openHome } from '../home.js';
import { laptopCommandHome } from './command-home.js';

/**
 * For asking the source with no copy in mind. A rotated refresh token must be there for the first
 * sync. Any other sign-in leaves nothing beside the settings.
 */
export async function openTrialHome(settings: Settings, log: Log): Promise<CommandHome> {
  if (settings.source.auth.type === 'oauth2-refresh-token') return openHome({ settings, log });
  const folder = await mkdtemp(join(tmpdir(), 'truecopy-'));
  const home = laptopCommandHome(settings, { folder, env: process.env, log });
  const remove = () => rm(folder, { recursive: true, force: true });
  return { ...home, close: () => home.close().finally(remove) };
}
