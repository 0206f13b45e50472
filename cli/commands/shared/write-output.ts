import { existsSync, statSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { SettingsError } from '../../../core/base/errors.js';
import { writeFailure } from '../../base/file-errors.js';
import { makePrivate, PRIVATE_FILE } from '../../laptop/privacy.js';

/**
 * Writes a generated file, or prints it when `file` is -. It replaces an earlier one, known by the
 * `mark` in its text, and no file of the user's own. Only its owner can read one that `holdsData`.
 */
export async function writeOutput(
  file: string,
  text: string,
  mark: string,
  { holdsData = true } = {},
): Promise<void> {
  if (file === '-') return void process.stdout.write(text);
  const earlier = await readFile(file, 'utf8').catch(() => '');
  if (earlier.trim() !== '' && !earlier.includes(mark)) {
    throw new SettingsError(
      `${file} holds something that this command did not write. Name another file with --out, or remove it.`,
    );
  }
  try {
    await mkdir(dirname(file), { recursive: true });
    if (holdsData && existsSync(file) && statSync(file).isFile()) makePrivate(file);
    await writeFile(file, text, holdsData ? { mode: PRIVATE_FILE } : {});
  } catch (error) {
    throw writeFailure(file, error);
  }
}
