import { TruecopyError } from '../../../base/errors.js';
import { NoRows, type SourceRow } from '../../../base/exchange.js';
import type { ObjectStore } from '../../../base/ports.js';
import type { Column, EntitySchema } from '../../../schema/types.js';
import { UntypableValue, valueReader } from '../../../schema/values.js';
import type { Omissions } from '../../../settings/omissions.js';
import { openProtocol } from '../../../source/protocols/open-protocol.js';
import type { Collection } from '../../../source/source.js';
import { layout } from '../../../storage/layout.js';
import type { MergedRecord } from '../../../storage/raw/commit-log.js';
import { loadManifest, type Manifest } from '../../../storage/raw/manifest.js';
import { replyIn } from '../../../storage/raw/parsed.js';
import { type Exchange, loadSegment } from '../../../storage/raw/segment.js';
import type { DeadLetter } from '../../../storage/read/dead-letters.js';
import { expectedRows, holdsValues } from '../../../storage/read/kinds.js';
import { originMembers } from '../../../storage/staged-line.js';
import { collectionOf, pagesOf } from '../../1-read/collections.js';
import { archivedLine, orderOf, rowLine, tombstoneLine } from '../../1-read/stage/lines.js';
import { jsonOfValues, type TypedRow, valuesOf } from '../../1-read/stage/type-row.js';
import { readFindings } from '../../3-confirm/read-findings.js';
import { omittingTyper } from './omitting-typer.js';
import { type MoveListener, rearranged, renamingTyper } from './renamed-reads.js';

/** Rows of one segment never number this many, so orders follow the segments without counting them. */
const ROWS_PER_SEGMENT = 2 ** 26;

/**
 * Stages a merged read again from raw, as it was staged then, for a table of the `target` schema.
 * Resolves to one function per segment, so that a rebuild can stop and go on between any two.
 */
export async function restagers(
  objects: ObjectStore,
  view: string,
  { entry, number, manifestHash }: { entry: MergedRecord; number: number; manifestHash?: string },
  target: EntitySchema,
  omissions: Omissions,
  onMoved: MoveListener,
): Promise<(() => Promise<string[]>)[]> {
  // A lookup may have widened a decimal after the manifest was written.
  const manifest = {
    ...(await loadManifest(objects, view, entry, manifestHash)),
    schema: entry.schema,
  };
  const { settings } = manifest;
  const protocol = openProtocol(settings.source);
  const collection = collectionOf(protocol, manifest);
  const listed = pagesOf(protocol, manifest).collection;
  const typeRow = renamingTyper(
    manifest,
    target,
    (schema, watch) => omittingTyper(schema, settings.entity, omissions, watch),
    onMoved,
  );
  const carryOver = converterFor(
    { ...manifest, schema: rearranged(manifest.schema, target) },
    target,
  );
  const origin = originMembers(number, entry);

  const pages = (holdsValues(manifest) ? manifest.slices : []).flatMap(({ segments }, slice) =>
    segments.map((checksum, segment) => async () => {
      const exchanges = await loadSegment(
        objects,
        layout.segment(view, entry.id, slice, segment),
        checksum,
      );
      return exchanges
        .flatMap((exchange) => rowsIn(exchange, listed).map(typeRow))
        .filter((row) => 'hash' in row || expectedRows(manifest) !== 'none')
        .map((row, index) => {
          const order = orderOf(segment * ROWS_PER_SEGMENT + index, slice, manifest.slices.length);
          return rowLine(carryOver(row), order, origin);
        });
    }),
  );
  const lookups = entry.confirmations.map((checksum) => async () => {
    const exchanges = await loadSegment(
      objects,
      layout.confirmation(view, entry.id, checksum),
      checksum,
    );
    const { tombstones, archived, nearMisses } = readFindings(exchanges, collection, typeRow);
    return [
      ...tombstones.map((key) => tombstoneLine(key, origin)),
      ...archived.map((key) => archivedLine(key, origin)),
      ...nearMisses.map((row) => rowLine(carryOver(row), 0, origin)),
    ];
  });
  return [...pages, ...lookups];
}

function rowsIn(exchange: Exchange, collection: Collection): readonly SourceRow[] {
  const { purpose, rejection, keys: [parent = []] = [] } = exchange;
  if (rejection !== undefined) return [];
  if (purpose === 'relatives') {
    return replyIn(exchange, () => collection.moreChildren?.parse(exchange, parent))?.rows ?? [];
  }
  try {
    return purpose === 'page' ? replyIn(exchange, () => collection.parsePage(exchange)).rows : [];
  } catch (error) {
    // It is in raw, so the read had evidence that this was the end.
    if (error instanceof NoRows) return [];
    throw error;
  }
}

/** Carries a row over to later types and columns. It keeps its hash, and no value is rounded to fit. */
export function converterFor({ schema, settings }: Manifest, target: EntitySchema) {
  const converters = target.columns.map((column, index) => {
    const then = schema.columns[index];
    return then && then.type !== column.type ? valueReader(column, { isAllText: true }) : undefined;
  });
  const isSame =
    target.columns.length === schema.columns.length && converters.every((convert) => !convert);
  return (row: TypedRow | DeadLetter): TypedRow | DeadLetter => {
    if (isSame || !('hash' in row)) return row;
    const held = valuesOf(row);
    const values = converters.map((convert, index) => {
      const value = held[index] ?? null;
      try {
        return convert ? convert(value) : value;
      } catch (cause) {
        if (!(cause instanceof UntypableValue)) throw cause;
        const { source, type } = target.columns[index] as Column;
        throw new TruecopyError(
          'schema-changed',
          `${settings.entity.name}.${source} cannot become ${type}, and the table is unchanged. Key ${row.key} held a ` +
            `value that does not fit: ${cause.message} Or give the entity a new \`view\` name, which starts a new copy.`,
          { cause },
        );
      }
    });
    return { ...row, json: jsonOfValues(values) };
  };
}
