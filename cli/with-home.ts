import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Settings } from '../core/settings/settings.js';
import { type CommandHome, openHome } from './home.js';
import { type Terminal, terminalLog } from './output/progress.js';

export const awsOption = () =>
  new Option('--aws', 'use the deployed stack instead of this machine');
export const jsonOption = () => new Option('--json', 'print the result as JSON');

/** Repeatable, and takes a list with commas. */
export const entityOption = () =>
  new Option('-e, --entity <name>', 'only this entity; repeat it for several').argParser(addNames);

export function addNames(text: string, earlier: string[] = []): string[] {
  const names = text
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('Name at least one.');
  return [...earlier, ...names];
}

export interface CommandContext {
  readonly settings: Settings;
  readonly home: CommandHome;
  readonly terminal: Terminal;
}

/** Loads the settings that `--config` names and opens the home that `--aws` chooses, for one command. */
export async function withHome(
  command: Command,
  work: (context: CommandContext) => Promise<void>,
): Promise<void> {
  const { config, aws } = command.optsWithGlobals<{ config: string; aws?: boolean }>();
  const settings = await (await import('./settings-file.js')).loadSettings(config);
  const terminal = terminalLog(process.stderr);
  const home = await openHome({ aws, settings, log: terminal.log });
  try {
    await work({ settings, home, terminal });
  } finally {
    terminal.clearProgress();
    await home.close();
  }
}
