import { countOf } from './count.js';
import { isObject } from './json.js';
import { MAX_NESTING } from './limits.js';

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
    const beside = members.flatMap((member) =>
      PAGING.test(member[0]) && isObject(member[1]) ? Object.entries(member[1]) : [member],
    );
    const goesOn = ([name, inner]: [string, unknown]) =>
      saysMore(name, inner, longest) || isOnwardLink(name, value);
    if (beside.some(goesOn)) return true;
  }
  return members.some(([, inner]) => isCutList(inner, depth + 1));
}

function saysMore(name: string, value: unknown, items: number): boolean {
  if (typeof value === 'boolean') return value && MORE_FLAG.test(name);
  if (typeof value === 'number') return TOTAL.test(name) && value > items;
  if (typeof value !== 'string' || value === '') return false;
  return NEXT_LINK.test(name) || (name === 'next' && /^(https?:\/)?\/.*\?/.test(value));
}
