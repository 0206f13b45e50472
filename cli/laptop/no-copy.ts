import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { TruecopyError } from '../../core/base/errors.js';
import { STATES_PREFIX } from '../../core/storage/layout.js';

/** A folder may be there for tokens, or for the findings of `verify --against`, and hold no copy. */
export function hasCopy(folder: string): boolean {
  const raw = join(folder, 'raw');
  const hasReads = existsSync(raw) && readdirSync(raw).some((name) => !name.startsWith('_'));
  return hasReads || existsSync(join(folder, STATES_PREFIX));
}

export function noCopyMessage(folder: string): string {
  return `This folder has no copy yet: there is none in ${folder}. If the copy is deployed, add --aws.`;
}

export function requireCopy(folder: string): void {
  if (hasCopy(folder)) return;
  const fix = 'To make one here, run `truecopy sync`.';
  throw new TruecopyError('table-missing', `${noCopyMessage(folder)} ${fix}`);
}
