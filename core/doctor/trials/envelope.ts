import { snakeCase } from '../../schema/naming.js';
import { isObject } from '../../source/json.js';

const MAX_DEPTH = 4;

/** A value in the envelope around a REST reply's rows. */
export interface Member {
  readonly pointer: string;
  /** The end of the pointer, as the source spells it. */
  readonly spelling: string;
  /** The same in snake_case. */
  readonly name: string;
  readonly value: unknown;
}

export function membersOf(value: unknown, pointer = '', spelling = ''): Member[] {
  if (!isObject(value) || pointer.split('/').length > MAX_DEPTH) {
    return [{ pointer, spelling, name: spelling && snakeCase(spelling), value }];
  }
  return Object.entries(value).flatMap(([name, inner]) =>
    membersOf(inner, `${pointer}/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`, name),
  );
}

/** Whether a reply with no rows differs in its code or message from one that has some. */
export function reportsTrouble(body: unknown, usualBody: unknown): boolean {
  const usual = new Map(membersOf(usualBody).map(({ pointer, value }) => [pointer, value]));
  return membersOf(body).some(({ pointer, name, value }) => {
    if (value === usual.get(pointer) || value === null || value === '') return false;
    if (/^(success|ok)$/.test(name)) return value === false;
    if (/^\/(errors?|fault)(\/|$)/i.test(pointer)) return [value].flat().some(Boolean);
    return /^(err(or)?_?|status_|result_)?(code|status|message|msg)$/.test(name);
  });
}
