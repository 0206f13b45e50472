import { InvalidArgumentError, Option } from 'commander';
import { EXIT_CODES } from '../cli/base/exit-codes.js';
import { readUserFile } from '../cli/base/settings-file.js';
import { SettingsError } from '../core/base/errors.js';
import { bundledMess, type Mess, parseMess } from './mess.js';

const MAX_MESS_BYTES = 64 * 1024;

export function wholeNumberOption(flags: string, help: string, min: number, max: number): Option {
  return new Option(flags, help).argParser((text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Write a whole number from ${min} to ${max}.`);
  });
}

export function seedOption(): Option {
  return wholeNumberOption('--seed <n>', 'picks the plant and its faults', 0, 2 ** 32).default(1);
}

export function messOption(): Option {
  return new Option('--mess <file>', 'how the ERP misbehaves (default: the bundled mess.yaml)');
}

export async function loadMess(file: string | undefined): Promise<Mess> {
  if (file === undefined) return bundledMess();
  const bytes = await readUserFile(file, MAX_MESS_BYTES, 'Give --mess a copy of mess.yaml.');
  if (bytes.length <= MAX_MESS_BYTES) return parseMess(bytes, file);
  throw new SettingsError(`${file}: a mess file may hold 64 KB at most. Is it the right file?`);
}

/** Tells a user's mistake in a line; anything else keeps its stack. */
export function reportBadUsage(error: unknown): void {
  if (!(error instanceof SettingsError)) throw error;
  console.error(error.message);
  process.exitCode = EXIT_CODES.badUsage;
}
