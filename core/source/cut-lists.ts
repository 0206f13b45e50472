import { countOf } from './count.js';
import { isObject } from './json.js';
import { MAX_NESTING } from './limits.js';

const ONWARD = /^(.+)@(?:odata\.)?(nextLink|count)$/;
/** Beside a list, in OData v2 and in the usual REST envelopes. */
const SAYS_MORE = /^(__next|has_?more|hasNextPage|nextRecordsUrl)$/i;

/** Whether this member, such as `Tags@odata.nextLink`, says that the list beside it goes on. */
export function isOnwardLink(name: string, holder: Readonly<Record<string, unknown>>): boolean {
  const [, list = '', term] = ONWARD.exec(name) ?? [];
  const items = holder[list];
  if (!Array.isArray(items)) return false;
  return term === 'count' ? (countOf(holder[name]) ?? 0) > items.length : !!holder[name];
}

/** Whether a value holds, at any depth, a list of which the source sent only the first page. */
export function isCutList(value: unknown, depth = 0): boolean {
  if (depth > MAX_NESTING) return false;
  if (Array.isArray(value)) return value.some((item) => isCutList(item, depth + 1));
  if (!isObject(value)) return false;
  return Object.entries(value).some(([name, inner]) => {
    if (typeof inner === 'object') return isCutList(inner, depth + 1);
    if (inner && SAYS_MORE.test(name)) return Object.values(value).some(Array.isArray);
    return name.includes('@') && isOnwardLink(name, value);
  });
}
