import type { SourceRow } from '../../base/exchange.js';
import type { ReadKind } from '../../base/outcome.js';
import { isNamedLikeCurrency } from '../../schema/currency.js';
import { keyPartsReader } from '../../schema/keys.js';
import { UNDECLARED_PROPERTIES } from '../../schema/types.js';
import { valueWatch } from '../../schema/value-watch.js';
import { keyReader } from '../../schema/values.js';
import { lowestStamp } from '../../source/stamp.js';
import { withoutLearntColumn } from '../../source/undeclared.js';
import { writeManifest } from '../../storage/raw/manifest.js';
import type { Cursor } from '../../storage/read/cursor.js';
import { expectedRows } from '../../storage/read/kinds.js';
import { membersOf, type OpenRead, stagedRowsOf } from '../../storage/read/open-read.js';
import { decideToReread } from '../../storage/read/read-transitions.js';
import { companyState } from '../../storage/state/entity.js';
import { indexOfSource } from '../../warehouse/sql/columns.js';
import type { SourceContext, StepContext } from '../context.js';
import { pagesOf } from './collections.js';
import { identityOf } from './identity.js';
import { orWaitOutOutage } from './outage.js';
import { leadOf, WIDEST_ZONE_GAP_MS } from './poll-window.js';
import type { Route } from './route.js';
import { type SharedStaging, SlicePool } from './slice-pool.js';
import { memberCounter } from './stage/members.js';
import type { Staging } from './stage/stage-page.js';
import { overwritingTyper } from './stage/type-row.js';
import { hasherWithoutKey } from './trial-of-key.js';
import { runTrials } from './trials.js';

const MAKES: Record<ReadKind, Staging['makes']> = {
  sweep: 'rows',
  incremental: 'rows',
  keys: 'keys',
  deleted: 'listedKeys',
  outside: 'outside',
};

/** Pages the source into raw and staged files, and ends with the manifest. */
export async function readStep(context: SourceContext, read: OpenRead): Promise<void> {
  const { ports } = context;
  const staging = stagingOf(context, read);
  const route = routeOf(context, read, staging);
  await new SlicePool(context, read, route, staging).run().catch((error) => {
    throw orWaitOutOutage(context, error);
  });

  read.trials ??= await runTrials(context, read, route, staging);
  if (read.trials.manner ?? read.trials.fleeting) decideToReread(read);
  settleSchema(context, read);
  // On AWS it costs a read of the secret, which a poll with a cached token is otherwise spared.
  const isQuietPoll = read.kind === 'incremental' && stagedRowsOf(read) === 0;
  const identity = isQuietPoll ? undefined : await identityOf(context);
  await writeManifest(ports.objects, read, route.collection.scope, identity);
  read.hasManifest = true;
}

/** The column for undeclared members stays only if a row has needed it. */
function settleSchema({ state }: StepContext, read: OpenRead): void {
  const at = indexOfSource(read.schema, UNDECLARED_PROPERTIES);
  const isInTable = state.table && indexOfSource(state.table.schema, UNDECLARED_PROPERTIES) >= 0;
  if (!isInTable && !membersOf(read)?.filled[at]) read.schema = withoutLearntColumn(read.schema);
  const column = read.schema.columns[at];
  const currencyMember = membersOf(read)?.others.find(isNamedLikeCurrency);
  if (!column || column.currencyMember || !currencyMember) return;
  // In the schema, so that the views go by it, also after a rebuild.
  const columns = read.schema.columns.with(at, { ...column, currencyMember });
  read.schema = { ...read.schema, columns };
}

function routeOf(context: StepContext, read: OpenRead, staging: SharedStaging): Route {
  const { state } = context;
  const { habits } = companyState(state, read.company);
  const isPoll = expectedRows(read) !== 'all';
  const isPolledLater = read.kind === 'sweep' && !read.pass && !!read.settings.entity.stamp;
  return {
    ...pagesOf(context.protocol(), read),
    readKey: staging.readKey,
    isStampedLately: stampTest(read, staging),
    hashWithoutKey: isPolledLater ? hasherWithoutKey(staging) : undefined,
    habits,
    isPoll,
    knownEnds: isPoll ? habits?.ends : undefined,
  };
}

function stagingOf({ state }: StepContext, read: OpenRead): SharedStaging {
  const { schema, settings } = read;
  const { entity } = settings;
  const known = companyState(state, read.company);
  const { listed } = known.deadLetters;
  const { lagMs, shiftMs } = leadOf(known, entity);
  const stamp = schema.columns[indexOfSource(schema, entity.stamp)];
  const readStamp = stamp && keyReader(stamp, entity);
  const stampAt = (timeMs: number) => lowestStamp(entity, schema, timeMs);
  return {
    schema,
    typeRow: overwritingTyper(schema, entity, valueWatch(read, state)),
    readKey: keyPartsReader(schema, entity),
    readStamp: (row) => stamp && readStamp?.(row[stamp.source]),
    countMembers: memberCounter(schema, entity.nulls),
    boundsAt: (startMs) => ({
      polledFrom: `${stampAt(startMs - entity.overlap - lagMs - shiftMs)}.000000`,
      readFrom: stampAt(startMs),
      latest: stampAt(startMs + WIDEST_ZONE_GAP_MS),
    }),
    makes: MAKES[read.kind],
    showsAbsence: expectedRows(read) !== 'none',
    merged: read.kind === 'incremental' ? known.recent : undefined,
    inside: known.recent,
    outside: new Set(known.outside?.keys),
    openDeadLetters: Object.keys(listed).length > 0 ? listed : undefined,
  };
}

/** A stamp that is merely later than the read's start may come from a clock that runs ahead. */
function stampTest({ schema, settings }: OpenRead, { readStamp }: SharedStaging) {
  const stampAt = (timeMs: number) => lowestStamp(settings.entity, schema, timeMs);
  return (row: SourceRow, { clock, lately }: Cursor): boolean => {
    const stamp = readStamp(row)?.slice(0, 19);
    if (!stamp || !clock || !lately) return false;
    // In a later second or day, since a stamp may be no finer than that.
    const isSinceStart = stamp > stampAt(clock.answeredMs);
    return isSinceStart && stamp >= stampAt(lately.fromMs) && stamp <= stampAt(lately.answeredMs);
  };
}
