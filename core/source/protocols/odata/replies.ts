import {
  type Envelope,
  type SourceResponse,
  type SourceRow,
  UnreadableBody,
} from '../../../base/exchange.js';
import { asRows, bodyJson, bodyText, isObject } from '../../../base/json.js';
import { countOf } from '../../count.js';
import { envelopeOf } from '../../envelope.js';
import { reasonIn, reportsFailure } from '../../reason.js';

const NEXT_LINK_NAMES = ['@odata.nextLink', '@nextLink', 'odata.nextLink', '__next'];
const COUNT_NAMES = ['@odata.count', '@count', 'odata.count', '__count'];
const COUNT_IS_CAPPED = '@Microsoft.Dynamics.CRM.totalrecordcountlimitexceeded';

type Members = Readonly<Record<string, unknown>>;

/** The reply's members, without v2's `d` wrapper. */
function membersOf(response: SourceResponse): Members {
  const body = bodyJson(response);
  if (!isObject(body)) throw new UnreadableBody('the reply is JSON, but not an OData reply');
  const error = body.error ?? body['odata.error'];
  // A row may have a property named `error` too, but then it has others beside it.
  const isOnlyError = Object.keys(body).every((name) => /error|^(message|success)$/i.test(name));
  if ((isObject(error) && 'message' in error) || (isOnlyError && reportsFailure(body))) {
    const reason = reasonIn(isOnlyError ? body : { error }) ?? 'it gives no reason';
    throw new UnreadableBody(`the reply is an error sent as a success: ${reason}`, {
      quoted: reason,
    });
  }
  if (Array.isArray(body.d)) return { ...body, results: body.d };
  return isObject(body.d) ? { ...body, ...body.d } : body;
}

function firstOf(members: Members, names: readonly string[]): unknown {
  return names.map((name) => members[name]).find((value) => value !== undefined && value !== null);
}

/** One parser serves every version, since v3 services answer in either shape. */
export function parseFeed(response: SourceResponse): {
  rows: SourceRow[];
  nextLink?: string;
  count?: number;
  isCountCapped: boolean;
  envelope?: Envelope;
} {
  const members = membersOf(response);
  const items = 'd' in members ? members.results : members.value;
  if (!Array.isArray(items)) throw new UnreadableBody('the reply holds no list of rows');
  const link = firstOf(members, NEXT_LINK_NAMES) ?? '';
  if (typeof link !== 'string') throw new UnreadableBody('the next link is not an address');
  const count = countOf(firstOf(members, COUNT_NAMES));
  const isExact = count !== undefined && count >= items.length && !members[COUNT_IS_CAPPED];
  // Only an error matters here, since OData has no other way to report trouble.
  const failure = { error: members.error ?? members['odata.error'] ?? null };
  return {
    rows: asRows(items),
    nextLink: link || undefined,
    count: isExact ? count : undefined,
    isCountCapped: !!members[COUNT_IS_CAPPED],
    envelope: failure.error === null ? undefined : envelopeOf(failure, '/', true),
  };
}

/** The rows that `$expand` put under a parent's navigation property. */
export function parseExpanded(
  parent: SourceRow,
  navigation: string,
): { rows: SourceRow[]; nextLink?: string; count?: number } {
  const expanded = parent[navigation];
  const wrapper = isObject(expanded) ? expanded : {};
  const items = wrapper.results ?? expanded;
  // Taken for an empty list, it would make every row under the parent look deleted.
  if (!Array.isArray(items)) {
    throw new UnreadableBody(`the reply holds no list of rows under ${navigation}`);
  }
  const link =
    wrapper.__next ?? parent[`${navigation}@odata.nextLink`] ?? parent[`${navigation}@nextLink`];
  const count = countOf(
    wrapper.__count ?? parent[`${navigation}@odata.count`] ?? parent[`${navigation}@count`],
  );
  return { rows: asRows(items), nextLink: (typeof link === 'string' && link) || undefined, count };
}

export function parseEntity(response: SourceResponse, keyNames: readonly string[]): SourceRow {
  const members = membersOf(response);
  const wrapped = isObject(members.d) ? [members.d, members.d.results] : [];
  const row = [...wrapped, members]
    .filter(isObject)
    .find((candidate) => keyNames.every((name) => name in candidate));
  if (!row) throw new UnreadableBody('the reply is not a row: it lacks the key');
  return row;
}

/** The reply to `/$count`. A service that lacks the route may send its rows instead. */
export function parseBareCount(response: SourceResponse): number | undefined {
  const count = countOf(bodyText(response).trim());
  if (count === undefined && isObject(bodyJson(response))) membersOf(response);
  return count;
}
