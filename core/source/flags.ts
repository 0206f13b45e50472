import { pointerReader } from '../base/pointer.js';

/** A yes or a no, however the source spells it. Undefined for anything else. */
export function flagOf(value: unknown): boolean | undefined {
  if (typeof value === 'object') return undefined;
  if (/^(true|yes|[ty1])$/i.test(String(value))) return true;
  return /^(false|no|[fn0])$/i.test(String(value)) ? false : undefined;
}

export function flagAt(document: unknown, pointer: string | undefined): boolean | undefined {
  return pointer === undefined ? undefined : flagOf(pointerReader(pointer)(document));
}
