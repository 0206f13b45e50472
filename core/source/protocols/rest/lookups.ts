import { type KeyParts, UnreadableBody } from '../../../base/exchange.js';
import { bodyJson, isObject } from '../../../base/json.js';
import { pointerReader } from '../../../base/pointer.js';
import type { EntitySchema } from '../../../schema/types.js';
import type { RestLookup, RestPaging } from '../../../settings/rest.js';
import type { EntitySettings } from '../../../settings/settings.js';
import { inBatches, oneAtATime, onlyFor, PATH_SEPARATOR } from '../../batches.js';
import { envelopeOf, saysNothingFound, troubleIn } from '../../envelope.js';
import { isSet, removalsOf } from '../../removal.js';
import type { Address } from '../../request/address.js';
import type { Lookup } from '../../source.js';
import { JSON_HEADERS, NO_CONTENT, parseList, sizeOption } from './list.js';
import type { RowReader } from './rows.js';

export const KEY_PLACEHOLDER = '{key}';

/** What the routes of one entity share. */
export interface Routes {
  readonly entity: EntitySettings;
  readonly schema: EntitySchema;
  readonly paging: RestPaging;
  readonly rowsPointer: string;
  readonly readRows: RowReader;
  /** A path of the source, with the entity's fixed options and its filter. */
  addressOf(path: string | undefined): Address;
}

export function restLookups(lookup: RestLookup | undefined, routes: Routes): Lookup[] {
  if (!lookup || routes.entity.lookup === 'none') return [];
  if (lookup.type === 'batch') return [batchLookup(lookup, routes)];
  // One row's path cannot apply a filter, so it would call a row that left the scope present.
  return routes.entity.filter === undefined ? [pathLookup(lookup, routes)] : [];
}

function pathLookup(lookup: RestLookup & { type: 'path' }, routes: Routes): Lookup {
  const { entity, schema, readRows, addressOf } = routes;
  const template = lookup.path ?? entity.path.replace(/\/*(\?.*)?$/, `/${KEY_PLACEHOLDER}`);
  // {key} is not in the schema, so it takes the last part, which is the only one but the company.
  const partOf = (key: KeyParts, name: string) => key.at(schema.key.indexOf(name)) ?? '';
  const route: Lookup = {
    ...oneAtATime,
    answersWith404: true,
    hasOwnRoute: true,
    isAddress: true,
    request([key = []]) {
      const path = template.replace(/\{(?!company\})([^}]+)\}/g, (_, name) =>
        encodeURIComponent(partOf(key, name)),
      );
      return addressOf(path).request({}, JSON_HEADERS);
    },
    parse(response) {
      if (response.status === 404 || response.status === NO_CONTENT) return { rows: [] };
      const body = bodyJson(response);
      const row = pointerReader(lookup.row)(body);
      if (isGone(lookup, body) || isGone(lookup, row)) return { rows: [] };
      const rows = isObject(row) ? readRows([{ ...row }]) : [];
      if (schema.key.every((part) => rows[0]?.[part] !== undefined)) return { rows };
      if (saysNoSuchRow(body, row, lookup.row)) return { rows: [] };
      throw new UnreadableBody(
        'the reply is not a row: it lacks the key. Check `rest.lookup.row`.',
      );
    },
  };
  return onlyFor((part) => !/^\.{0,2}$/.test(part) && !PATH_SEPARATOR.test(part), route, schema);
}

export function isGone({ gone }: RestLookup, document: unknown): boolean {
  return gone !== undefined && isSet(pointerReader(gone)(document));
}

/** Of a reply with status 200 and no row in it. */
function saysNoSuchRow(body: unknown, row: unknown, rowPointer: string): boolean {
  const envelope = envelopeOf(body, rowPointer || '/', false);
  if (saysNothingFound(envelope)) return true;
  if (troubleIn(envelope)) return false;
  const isMarked = (holder: unknown) =>
    isObject(holder) && removalsOf(holder).some(([, removal]) => removal === 'deleted');
  const isEmpty = (value: unknown) =>
    typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  const isSilent =
    envelope.remarks.every(({ kind }) => kind === 'success') && (isEmpty(row) || isEmpty(body));
  return isSilent || isMarked(row) || isMarked(body);
}

function batchLookup(lookup: RestLookup & { type: 'batch' }, routes: Routes): Lookup {
  const { entity, schema, paging, rowsPointer, readRows, addressOf } = routes;
  const address = addressOf(lookup.path);
  const request = (keys: readonly KeyParts[]) => {
    const ids = keys.map((key) => key.at(-1) ?? '');
    const size = sizeOption(paging, Math.max(entity.pageSize, keys.length));
    const value = lookup.repeat ? ids : ids.join(',');
    return address.request({ ...size, [lookup.parameter]: value }, JSON_HEADERS);
  };
  const route: Lookup = {
    ...inBatches(request, entity.pageSize),
    request,
    answersWith404: paging.pastEnd === 404,
    hasOwnRoute: lookup.path !== undefined,
    parse(response) {
      if (response.status === 404) return { rows: [] };
      const { items, envelope } = parseList(response, lookup.rows ?? rowsPointer, paging);
      return { rows: readRows(items.filter((item) => !isGone(lookup, item))), envelope };
    },
  };
  return onlyFor((part) => part !== '' && (lookup.repeat || !part.includes(',')), route, schema);
}
