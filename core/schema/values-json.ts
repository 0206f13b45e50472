import { isObject, parseJson } from '../base/json.js';
import { MAX_NESTING } from '../base/limits.js';
import { plainNumber } from './values-number.js';

export class NestedTooDeep extends Error {}

/** Tells the members of an object that describe it, or link from it, from its data. */
export type AnnotationTest = (name: string, holder: Readonly<Record<string, unknown>>) => boolean;

/** OData 4.01 writes these without `odata.`. */
const CONTROL_TERM =
  /^(odata\.\w+|context|count|etag|id|type|(next|delta|edit|read|navigation|association)Link|media[A-Z]\w+)$/;
/** A vocabulary's term, such as Core.Messages, and no domain name. */
const QUALIFIED_TERM = /^(?=.*[A-Z])\w+(\.\w+)+(#\w+)?$/;

function isProtocolMember(name: string, value: unknown): boolean {
  return (
    name === '__metadata' || name.startsWith('odata.') || (isObject(value) && '__deferred' in value)
  );
}

/** Of a row itself, whose properties OData does not allow such names. */
export const isAnnotationOfRow: AnnotationTest = (name, row) =>
  name.includes('@') || name.startsWith('#') || isProtocolMember(name, row[name]);

/** Inside a value, where a map may well be keyed by addresses or tags. */
export const isAnnotationOfValue: AnnotationTest = (name, holder) => {
  if (isProtocolMember(name, holder[name])) return true;
  if (name.startsWith('#')) return name.includes('.') && isObject(holder[name]);
  const [subject = '', term] = name.split('@');
  if (term === undefined) return false;
  if (subject === '') return CONTROL_TERM.test(term) || /^\w+(\.\w+)+(#\w+)?$/.test(term);
  const isAboutMember = subject in holder && (CONTROL_TERM.test(term) || QUALIFIED_TERM.test(term));
  return isAboutMember || term.startsWith('odata.');
};

/** JSON with sorted names and plain numbers, so that equal values are equal text. */
export function canonicalJson(value: unknown, isAnnotation?: AnnotationTest, depth = 1): string {
  if (typeof value === 'string' || typeof value === 'boolean') return JSON.stringify(value);
  if (value === null || value === undefined) return 'null';
  if (!Array.isArray(value) && !isObject(value)) return plainNumber(value) ?? String(value);
  if (depth > MAX_NESTING) throw new NestedTooDeep();
  const inner = (item: unknown) => canonicalJson(item, isAnnotation, depth + 1);
  if (Array.isArray(value)) return `[${value.map(inner).join(',')}]`;
  const names = Object.keys(value).filter((name) => !isAnnotation?.(name, value));
  // OData v3 wraps a collection in an object.
  if (isAnnotation && names.length === 1 && '__metadata' in value && Array.isArray(value.results)) {
    return canonicalJson(value.results, isAnnotation, depth);
  }
  const members = names.sort().map((name) => `${JSON.stringify(name)}:${inner(value[name])}`);
  return `{${members.join(',')}}`;
}

/** Text that already holds JSON is taken as that JSON, unless that would respell a bare value. */
export function canonicalJsonOfText(text: string, isAnnotation?: AnnotationTest): string {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch {
    return JSON.stringify(text);
  }
  const canonical = canonicalJson(value, isAnnotation);
  return canonical === text || /^[[{]/.test(canonical) ? canonical : JSON.stringify(text);
}
