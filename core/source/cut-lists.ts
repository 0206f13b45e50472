import { isObject } from '../base/json.js';
import { MAX_NESTING } from '../base/limits.js';
import { countOf } from './count.js';

const ONWARD = /^(.+)@(?:odata\.)?(nextLink|count)$/;
const MORE_FLAG = /^has_?(more|next(_?page)?)$/i;
const NEXT_LINK =
  /^(__next|@(odata\.)?nextLink|next_?(records|page)?_?(cursor|token|link|url|uri))$/i;
const TOTAL = /^total_?(count|size|items)$/i;
/** Where an envelope keeps the members that are about its pages. */
const PAGING = /^_?(paging|pagination|page_?info|links|meta)$/i;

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
  const members = Object.entries(value);
  const lists = members.flatMap(([, inner]) => (Array.isArray(inner) ? [inner] : []));
  if (lists.length > 0) {
    const longest = lists.reduce((most, { length }) => Math.max(most, length), 0);
    const beside = members.flatMap((member) => pagingMembers(member));
    const goesOn = ([name, inner]: [string, unknown]) =>
      saysMore(name, inner, longest) || isOnwardLink(name, value);
    if (beside.some(goesOn)) return true;
  }
  return members.some(([, inner]) => isCutList(inner, depth + 1));
}

/** Within a member that is about pages, any `next` is the next page. */
function pagingMembers([name, value]: [string, unknown]): [string, unknown][] {
  if (!PAGING.test(name) || !isObject(value)) return [[name, value]];
  return Object.entries(value).map(([inner, each]) => [
    inner === 'next' ? 'nextLink' : inner,
    each,
  ]);
}

function saysMore(name: string, value: unknown, items: number): boolean {
  if (typeof value === 'boolean') return value && MORE_FLAG.test(name);
  if (typeof value === 'number') return TOTAL.test(name) && value > items;
  if (typeof value !== 'string' || value === '') return false;
  return NEXT_LINK.test(name) || (name === 'next' && /^(https?:\/)?\/.*\?/.test(value));
}
