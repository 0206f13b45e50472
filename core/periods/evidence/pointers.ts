import { bodyJson, exactJson, isObject } from '../../base/json.js';
import { pointerReader, pointerTo } from '../../base/pointer.js';
import { namesOf } from '../../schema/renames.js';
import {
  COMPANY_OF_READ,
  type Column,
  FROM_PARENT,
  UNDECLARED_PROPERTIES,
} from '../../schema/types.js';
import { restSettings } from '../../source/protocols/rest/collection.js';
import { isGone } from '../../source/protocols/rest/lookups.js';
import { NotProven } from './materials.js';
import type { SealedRead, SealedReply } from './sealed-read.js';

// The trace points at each value, so that an outsider can check a pack without knowing a protocol.

interface RowPlace {
  readonly row: string;
  readonly parent?: string;
}

/** A pointer into `{ body, header, manifest }`. Undefined where the read had no such column. */
export type ValueFinder = (rowNumber: number, position: number, now: Column) => string | undefined;

export function valueFinder(read: SealedRead, reply: SealedReply): ValueFinder {
  const { exchange, page } = reply;
  const body = bodyJson(exchange);
  const at = (pointer: string) => pointerReader(pointer)(body);
  const places = placesOf(read, reply, at);
  const { source, entity } = read.manifest.settings;
  const hasEpochs =
    source.protocol === 'rest' && (restSettings(source, entity).times ?? 'iso') !== 'iso';

  return (rowNumber, position, now) => {
    const [place, then] = [places[rowNumber], read.columns[position]];
    if (!then || (then.retired && !now.names)) return undefined;
    if (then.source === COMPANY_OF_READ) return '/manifest/company';
    if (place && then.source.startsWith(FROM_PARENT) && !exchange.changed)
      return pointerToParent(read, reply, place, then.source);
    const candidates = [then.source, ...namesOf(now).toReversed()]
      .flatMap((name) => spellingsOf(name, !!exchange.changed))
      .map((member) => place?.row + member);
    const pointer = candidates.find((each) => at(each) !== undefined) ?? candidates[0] ?? '';
    const parsed = page.rows[rowNumber]?.[then.source];
    const isRespelled = hasEpochs && (then.type === 'date' || then.type === 'timestamp');
    if (
      place &&
      (parsed === undefined || isRespelled || exactJson(parsed) === exactJson(at(pointer)))
    )
      return `/body${pointer}`;
    throw new NotProven(
      `No pointer leads to ${then.source} in a response of ${read.manifest.readId}.`,
    );
  };
}

/** A parsed row has each column under its whole name, and a member with no column under `*`. */
function spellingsOf(name: string, isParsed: boolean): string[] {
  const served = name.startsWith('/') ? name : pointerTo('', name);
  return isParsed ? [pointerTo('', name), pointerTo('', UNDECLARED_PROPERTIES) + served] : [served];
}

/** Where the parent is not in the body, the request named it. */
function pointerToParent(
  read: SealedRead,
  { lookup }: SealedReply,
  place: RowPlace,
  source: string,
) {
  const { key, traits } = read.manifest.schema;
  const part = traits?.parent?.on.indexOf(source) ?? -1;
  if (place.parent === undefined) return `/header/keys/0/${lookup ? key.indexOf(source) : part}`;
  return pointerTo(`/body${place.parent}`, traits?.parent?.schema.key[part] ?? '');
}

/** One for each of the page's rows. */
function placesOf(
  { manifest }: SealedRead,
  { exchange, page, lookup }: SealedReply,
  at: (pointer: string) => unknown,
): RowPlace[] {
  const { source, entity } = manifest.settings;
  const itemsOf = (list: string) => {
    const items = at(list);
    return Array.isArray(items) ? items.map((_, index) => `${list}/${index}`) : [];
  };
  const alone = (rows: readonly string[]) => rows.map((row) => ({ row }));
  if (exchange.changed) {
    const lists = page.families ? itemsOf('/families') : [''];
    return alone(lists.flatMap((list) => itemsOf(`${list}/rows`)));
  }
  if (source.protocol === 'rest') {
    const { rows = '', lookup: way } = restSettings(source, entity);
    if (!lookup || !way) return alone(itemsOf(rows));
    if (way.type === 'path') return alone([way.row]);
    return alone(itemsOf(way.rows ?? rows).filter((item) => !isGone(way, at(item))));
  }
  const unwrapped = (pointer: string) => (isObject(at(pointer)) ? `${pointer}/results` : pointer);
  const list = at('/d') === undefined ? '/value' : unwrapped('/d');
  const outer = lookup?.answersWith404 ? [entityIn(at('/d'))] : itemsOf(list);
  if (!page.families || exchange.purpose === 'relatives') return alone(outer);
  return outer.flatMap((parent) =>
    itemsOf(unwrapped(pointerTo(parent, entity.parent?.navigation ?? ''))).map((row) => ({
      row,
      parent,
    })),
  );
}

/** OData v2 wraps a single row in `d`, and some services in `d.results`. */
function entityIn(wrapper: unknown): string {
  if (!isObject(wrapper)) return '';
  const hasOwnMembers = Object.keys(wrapper).some((name) => !/^(results$|__)/.test(name));
  return hasOwnMembers ? '/d' : '/d/results';
}
