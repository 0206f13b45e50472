import type { ChildRows, Page } from '../../base/exchange.js';
import { keyText } from '../../schema/keys.js';
import type { ChildEvidence, Cursor, PendingChildren } from '../../storage/read/cursor.js';
import type { Route } from './route.js';

// A source may stop an `$expand` at some number of rows, and say nothing. A parent's list shorter than
// another was not stopped by that limit, so only the longest are asked for at their own address.

/** Once so many of a length that is no usual limit have proved whole, it is what parents have. */
const MAX_PROBES = 20;

const isUsualLimit = (rows: number) =>
  rows >= 16 && (rows % 10 === 0 || rows % 25 === 0 || (rows & (rows - 1)) === 0);

export function pendingChildrenOf(
  cursor: Cursor,
  families: readonly ChildRows[],
  route: Route,
): PendingChildren[] {
  const known = route.isPoll ? route.habits?.longestFamily : undefined;
  cursor.families ??= { longest: known ?? 0, probesOfLongest: 0, shortFamilies: 0 };
  const evidence = cursor.families;
  const longest = families.reduce((most, { rows }) => Math.max(most, rows.length), 0);
  if (longest > evidence.longest) {
    Object.assign(evidence, { longest, probesOfLongest: 0, isLongestCut: undefined });
  }
  return families.flatMap(({ parent, rows: { length }, next, count }): PendingChildren[] => {
    if (count === undefined) evidence.isUncounted = true;
    if (next) return [{ parent, link: next }];
    if (!route.collection.moreChildren) return [];
    if ((count ?? 0) > length) return [fromStart(parent, count as number)];
    if (length < Math.max(2, evidence.longest)) return [];
    const probe = { parent, skipRows: length, isProbe: true, isUnordered: true } as const;
    if (evidence.isLongestCut || isUsualLimit(length)) return [probe];
    return count === undefined ? withoutSpared(cursor, [{ ...probe, isOptional: true }]) : [];
  });
}

export function withoutSpared(
  { families }: Cursor,
  relatives: PendingChildren[],
): PendingChildren[] {
  const isEnough = families && !families.isLongestCut && families.probesOfLongest >= MAX_PROBES;
  return isEnough ? relatives.filter(({ isOptional }) => !isOptional) : relatives;
}

function fromStart(parent: ChildRows['parent'], atLeastRows: number): PendingChildren {
  return { parent, whole: { atLeastRows, rows: 0 } };
}

/** What is left to ask for under a parent. `page` is undefined where the request was turned down. */
export function pendingChildrenAfter(
  cursor: Cursor,
  asked: PendingChildren,
  page: Page | undefined,
  route: Route,
): PendingChildren | undefined {
  const { parent, isProbe, whole, isUnordered } = asked;
  const next = page?.families?.[0]?.next;
  const evidence = cursor.families as ChildEvidence;
  if (isProbe) {
    evidence.probesOfLongest++;
    // Rows here may only mean that the offset was ignored, so they are read from the start.
    return page && page.rows.length === 0 && !next ? undefined : fromStart(parent, 0);
  }
  if (!whole) return next ? { parent, link: next } : undefined;
  if (!page && whole.rows === 0 && !isUnordered) return { ...asked, isUnordered: true };

  const [first] = page?.rows ?? [];
  const key = first && keyText(route.readKey(first));
  const isNew = key !== undefined && key !== whole.firstKey;
  const rows = whole.rows + (isNew ? (page?.rows.length ?? 0) : 0);
  const reached = { ...whole, rows, firstKey: whole.firstKey ?? key };
  if (rows > evidence.longest) evidence.isLongestCut = true;
  if (next) return { parent, link: next, whole: reached, isUnordered };
  if (isNew) return { parent, skipRows: rows, whole: reached, isUnordered };
  if (rows < whole.atLeastRows) evidence.shortFamilies++;
  return undefined;
}
