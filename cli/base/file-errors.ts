import { messageOf, TruecopyError } from '../../core/base/errors.js';

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function writeFailure(file: string, cause: unknown): TruecopyError {
  const isFull = /ENOSPC|EDQUOT|EFBIG|No space left/.test(messageOf(cause));
  const message = isFull
    ? `The disk is full, so ${file} could not be written. Nothing is lost: free some space and run again.`
    : `Could not write ${file} (${messageOf(cause)}). Check that the folder is yours to write to.`;
  return new TruecopyError('run-failed', message, { cause });
}
