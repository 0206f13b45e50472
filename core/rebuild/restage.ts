import { timestampText } from '../clock.js';
import { readFindings } from '../confirm/findings.js';
import { TruecopyError } from '../errors.js';
import { layout } from '../layout.js';
import type { Omissions } from '../omit/omissions.js';
import { omittingTyper } from '../omit/replay.js';
import type { ObjectStore } from '../ports.js';
import type { MergedEntry } from '../raw/ledger.js';
import { loadManifest, type Manifest } from '../raw/manifest.js';
import { replyIn } from '../raw/parsed.js';
import { type Exchange, loadSegment } from '../raw/segment.js';
import { collectionOf, expectedRows, holdsValues, pagesOf } from '../read/kinds.js';
import type { Column, EntitySchema } from '../schema/types.js';
import { UntypableValue, valueReader } from '../schema/values.js';
import { openProtocol } from '../source/open-protocol.js';
import { type Collection, NoRows, type SourceRow } from '../source/source.js';
import { orderOf, rowLine, tombstoneLine } from '../stage/lines.js';
import { type DeadLetter, jsonOfValues, type TypedRow, valuesOf } from '../stage/type-row.js';

/** Rows of one segment never number this many, so orders follow the segments without counting them. */
const ROWS_PER_SEGMENT = 2 ** 26;

/**
 * Stages a merged read again from raw, as it was staged then, for a table of the `target` schema.
 * Resolves to one function per segment, so that a rebuild can stop and go on between any two.
 */
export async function restagers(
  objects: ObjectStore,
  view: string,
  { entry, number, manifestHash }: { entry: MergedEntry; number: number; manifestHash?: string },
  target: EntitySchema,
  omissions: Omissions,
): Promise<(() => Promise<string[]>)[]> {
  // A lookup may have widened a decimal after the manifest was written.
  const manifest = {
    ...(await loadManifest(objects, view, entry, manifestHash)),
    schema: entry.schema,
  };
  const { settings, schema } = manifest;
  const protocol = openProtocol(settings.source);
  const collection = collectionOf(protocol, manifest);
  const listed = pagesOf(protocol, manifest).collection;
  const typeRow = omittingTyper(schema, settings.entity, omissions);
  const carryOver = converterFor(manifest, target);
  const origin = `,"e":${number},"r":${JSON.stringify(entry.runId)},"t":"${timestampText(entry.atMs)}"`;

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
    const { tombstones, nearMisses } = readFindings(exchanges, collection, typeRow);
    return [
      ...tombstones.map((key) => tombstoneLine(key, origin)),
      ...nearMisses.map((row) => rowLine(carryOver(row), 0, origin)),
    ];
  });
  return [...pages, ...lookups];
}

function rowsIn(exchange: Exchange, collection: Collection): readonly SourceRow[] {
  const { purpose, rejection, keys: [parent = []] = [] } = exchange;
  if (rejection !== undefined) return [];
  if (purpose === 'relatives') {
    return replyIn(exchange, () => collection.relatives?.parse(exchange, parent))?.rows ?? [];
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
function converterFor({ schema, settings }: Manifest, target: EntitySchema) {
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
