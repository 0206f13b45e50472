import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { MAX_SETTINGS_BYTES, parseSettings } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { errorCode } from './file-errors.js';

/** Stops one byte past the limit, which is enough for the caller to refuse the file. */
export async function readUserFile(file: string, maxBytes: number, fix: string): Promise<Buffer> {
  try {
    return await buffer(createReadStream(file, { end: maxBytes }));
  } catch (cause) {
    const reasons: Record<string, string> = {
      ENOENT: `There is no ${file}.`,
      EISDIR: `${file} is a folder, not a file.`,
    };
    const reason =
      reasons[errorCode(cause) ?? ''] ?? `Could not read ${file} (${messageOf(cause)}).`;
    throw new SettingsError(`${reason} ${fix}`, { cause });
  }
}

export async function loadSettings(file: string): Promise<Settings> {
  const fix = 'Name the settings file with --config, or write one with `truecopy init URL`.';
  return parseSettings(await readUserFile(file, MAX_SETTINGS_BYTES, fix), file);
}
