import { snakeCase } from '../schema/naming.js';
import { flagOf } from './flags.js';

const FLAG =
  /^(is_)?(deleted|destroyed|removed|archived|trashed|merged|gone)(_(at|on|date|flag))?$/;
/** Nothing, or a date that stands for "never". */
const BLANK = /^($|000[01]-|1753-01-01|1899-12-3|1900-01-01|1970-01-01|9999-)/;
const STATUS = /^(status|state)$/i;

/** `deleted` leaves no doubt. A row that is `hidden` may still be one that the list would show. */
type Removal = 'deleted' | 'hidden';

/** Whether a value marks something, as a flag that is on or a time that is set does. */
export function isSet(value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  const isBlank = value === null || value === undefined || BLANK.test(String(value));
  return flagOf(value) ?? !isBlank;
}

export function mayMarkRemoval(member: string): boolean {
  return STATUS.test(member) || FLAG.test(snakeCase(member));
}

export function removalBy(member: string, value: unknown): Removal | undefined {
  const isStatus = STATUS.test(member);
  if (!isStatus && !isSet(value)) return undefined;
  const word = FLAG.exec(isStatus ? String(value).toLowerCase() : snakeCase(member))?.[2];
  return word === undefined
    ? undefined
    : /deleted|destroyed/.test(word) && !isStatus
      ? 'deleted'
      : 'hidden';
}

/** The members that mark this row as removed, by the names that APIs usually give them. */
export function removalsOf(row: Readonly<Record<string, unknown>>): [string, Removal][] {
  return Object.entries(row).flatMap(([member, value]) => {
    const removal = removalBy(member, value);
    return removal ? [[member, removal] as [string, Removal]] : [];
  });
}
