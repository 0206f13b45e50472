import fs from 'node:fs';
import { dirname, extname, join, sep } from 'node:path';
import { SettingsError, TruecopyError } from '../../../core/base/errors.js';
import { firstNames } from '../../../core/base/wording.js';
import { errorCode } from '../../base/file-errors.js';
import { flushFile, syncFolders } from '../../laptop/files.js';
import { makePrivate } from '../../laptop/privacy.js';
import { confirm } from '../shared/confirm.js';
import { type ExportOptions, FILE_FORMATS, type FileFormat } from './options.js';

export interface Destination {
  readonly format: FileFormat;
  readonly folder: string;
  fileOf(view: string): string;
}

export function destinationOf(views: readonly string[], options: ExportOptions): Destination {
  const { out } = options;
  if (out.trim() === '' || out === '-' || /^\w{2,}:\/\//.test(out)) {
    throw new SettingsError('--out takes the path of a file or a folder on this machine.');
  }
  const endsAsFolder = out.endsWith('/') || out.endsWith(sep);
  const ending = endsAsFolder ? '' : extname(out).slice(1).toLowerCase();
  const named = FILE_FORMATS.find((format) => format === ending);
  const format = options.format ?? named ?? 'parquet';
  if (options.verbatim && format !== 'csv') throw new SettingsError('--verbatim is for CSV alone.');
  if (named && named !== format) {
    throw new SettingsError(`--format is ${format}, but ${out} ends in .${named}.`);
  }
  if (!named && format === 'xlsx') {
    throw new SettingsError('A workbook is one file, so --out must end in .xlsx.');
  }
  const isFile = fs.existsSync(out) ? !fs.statSync(out).isDirectory() : /^[a-z]+$/.test(ending);
  if (!named && isFile) {
    throw new SettingsError(
      `${out} names a file, so it must end in .parquet, .csv or .xlsx. For a new folder, end its name with a slash.`,
    );
  }
  if (!named) return { format, folder: out, fileOf: (view) => join(out, `${view}.${format}`) };
  if (format !== 'xlsx' && views.length > 1) {
    throw new SettingsError(
      `${out} can hold one view, and there are ${views.length}. Name one view, or give --out a folder.`,
    );
  }
  return { format, folder: dirname(out), fileOf: () => out };
}

function isTaken(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  if (fs.statSync(file).isFile()) return true;
  throw new SettingsError(`${file} is there already, and is not a file. Choose another --out.`);
}

/** Someone may have worked in an earlier export, so ours are not told apart. Resolves to those that may go. */
export async function askToReplace(files: readonly string[], yes = false): Promise<string[]> {
  const taken = files.filter(isTaken);
  if (yes) return [...files];
  if (taken.length === 0) return [];
  const names = firstNames(taken);
  if (process.stdin.isTTY && (await confirm(`Replace ${names}?`))) return taken;
  throw new SettingsError(
    `Nothing was written, since it would replace ${names}. Add --yes to allow that, or choose another --out.`,
  );
}

/** `drafts` holds each finished file by the name that it is to have. */
export async function moveIntoPlace(
  drafts: ReadonlyMap<string, string>,
  replaceable: readonly string[],
): Promise<void> {
  for (const draft of drafts.values()) {
    makePrivate(draft);
    await flushFile(draft);
  }
  const appeared = [...drafts.keys()].find((file) => isTaken(file) && !replaceable.includes(file));
  if (appeared) throw new SettingsError(`Nothing was written, since ${appeared} has appeared.`);
  for (const [file, draft] of drafts) {
    try {
      fs.renameSync(draft, file);
    } catch (cause) {
      throw new TruecopyError(
        'run-failed',
        `${file} could not be replaced (${errorCode(cause)}). Close the program that has it open, and export again.`,
        { cause },
      );
    }
    await syncFolders(dirname(file));
  }
}
