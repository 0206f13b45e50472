import { snakeCase } from '../../schema/naming.js';
import { envelopeOf, gistOf, type Remark, troubleIn } from '../../source/envelope.js';
import { isObject } from '../../source/json.js';
import { pointerReader } from '../../source/rest/pointer.js';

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

/** What a reply with no rows reports, if a run would take that for trouble. */
export function troubleOf(
  body: unknown,
  usualBody?: unknown,
  rowsPointer = '',
): string | undefined {
  const hasList = Array.isArray(pointerReader(rowsPointer)(body));
  const around = (reply: unknown) => envelopeOf(reply, rowsPointer || '/', hasList);
  const usual = new Set(around(usualBody).remarks.map(gistOf));
  const isUsual =
    usualBody === undefined ? undefined : (remark: Remark) => usual.has(gistOf(remark));
  const trouble = troubleIn(around(body), isUsual);
  return trouble && `the reply is an error sent as a success (${trouble})`;
}
