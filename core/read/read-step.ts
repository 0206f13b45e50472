import pMap from 'p-map';
import { defends } from '../defences.js';
import { Pause } from '../errors.js';
import type { Context } from '../flow/context.js';
import { companyState } from '../flow/state.js';
import { writeManifest } from '../raw/manifest.js';
import type { SourceRow } from '../source/source.js';
import { lowestStamp } from '../source/stamp.js';
import { keyPartsReader } from '../stage/keys.js';
import type { Staging } from '../stage/stage-page.js';
import { overwritingTyper } from '../stage/type-row.js';
import { isFinished } from './cursor.js';
import { isEveryDay } from './day-ranges.js';
import { expectedRows, pagesOf, type ReadKind } from './kinds.js';
import { daysOf, type OpenRead, type Slice } from './open-read.js';
import { orWaitOutOutage } from './outage.js';
import { SliceReader } from './slice-reader.js';

const DOING: Record<ReadKind, string> = {
  sweep: 'sweeping',
  incremental: 'polling',
  keys: 'reading keys',
  deleted: 'reading deletes',
};

/** Pages the source into raw and staged files, and ends with the manifest. */
export async function readStep(context: Context, read: OpenRead): Promise<void> {
  const { entity, ports } = context;
  const { collection, pageSize } = pagesOf(context.protocol(), read);
  const staging = stagingOf(context, read);
  const asksOnceMore = defends(ports, 'ask-once-more');
  const isStampedAfter = stampTest(context, read, staging);
  const route = { collection, pageSize, readKey: staging.readKey, asksOnceMore, isStampedAfter };
  const onPage = progressReporter(context, read);

  // When one slice stops, the others store what they have before the step ends.
  const errors: unknown[] = [];
  const readSlice = async (slice: number) => {
    if (errors.length > 0) return;
    await new SliceReader({
      context,
      read,
      route: { ...route, upTo: read.slices[slice]?.selection.keys?.upTo },
      staging: { ...staging, slice },
      mustStop: () => errors.length > 0,
      onPage: (reached) => onPage(slice, reached),
    })
      .run()
      .catch((error) => errors.push(error));
  };
  const unread = (isCountOnly: true | undefined) =>
    read.slices.flatMap(({ cursor }, index) =>
      !isFinished(cursor) && cursor.isCountOnly === isCountOnly ? [index] : [],
    );
  // These counts are compared in the order they were taken.
  for (const slice of unread(true)) await readSlice(slice);
  await pMap(unread(undefined), readSlice, { concurrency: entity.parallel });
  if (errors.length > 0)
    throw orWaitOutOutage(context, errors.find((error) => !(error instanceof Pause)) ?? errors[0]);

  await writeManifest(ports.objects, read, collection.scope);
  read.hasManifest = true;
}

function stagingOf({ entity, state }: Context, read: OpenRead): Omit<Staging, 'slice'> {
  const known = companyState(state, read.company);
  const { listed } = known.deadLetters;
  return {
    typeRow: overwritingTyper(read.schema, entity),
    readKey: keyPartsReader(read.schema),
    sliceCount: read.slices.length,
    makes: ({ sweep: 'rows', incremental: 'rows', keys: 'keys', deleted: 'hints' } as const)[
      read.kind
    ],
    showsAbsence: expectedRows(read) !== 'none',
    merged: read.kind === 'incremental' ? known.recent : undefined,
    openDeadLetters: Object.keys(listed).length > 0 ? listed : undefined,
  };
}

function stampTest({ entity }: Context, { schema }: OpenRead, staging: Omit<Staging, 'slice'>) {
  return (row: SourceRow, timeMs: number): boolean => {
    const typed = staging.typeRow(row);
    const stamp = 'hash' in typed ? typed.stamp : undefined;
    // In a later second or day, since a stamp may be no finer than that.
    return !!stamp && stamp.slice(0, 19) > lowestStamp(entity, schema, timeMs);
  };
}

function progressReporter(context: Context, read: OpenRead) {
  const rowsBySlice = read.slices.map(({ cursor }) => cursor.rows);
  const isWhole = isEveryDay(daysOf(read));
  return (index: number, { cursor }: Slice) => {
    rowsBySlice[index] = cursor.rows;
    // A read by day begins with a count of every row.
    const whole = isWhole ? read.slices[0]?.cursor.countBefore : undefined;
    context.log(DOING[read.kind], {
      rows: rowsBySlice.reduce((sum, rows) => sum + rows),
      totalRows: read.slices.length === 1 ? cursor.countBefore : whole,
    });
  };
}
