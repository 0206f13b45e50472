import { addToDigest, contentHash, emptyDigest } from '../../../base/digest.js';
import { TruecopyError } from '../../../base/errors.js';
import { sha256Of } from '../../../storage/documents.js';
import { inGroups, KEYS_PER_FILE } from '../../../storage/key-list.js';
import { layout } from '../../../storage/layout.js';
import { findingsRecord } from '../../../storage/raw/findings.js';
import { writeManifest } from '../../../storage/raw/manifest.js';
import { encodeSegment } from '../../../storage/raw/segment.js';
import { noDeadLetters } from '../../../storage/read/dead-letters.js';
import { type Confirmation, EMPTY_BATCH_COUNTS } from '../../../storage/read/evidence.js';
import type { CountedRead, OpenRead } from '../../../storage/read/open-read.js';
import { companyState } from '../../../storage/state/entity.js';
import {
  beginRead,
  forgetCompany,
  newReadId,
  noteLoose,
} from '../../../storage/state/entity-transitions.js';
import type { Table } from '../../../storage/state/table.js';
import { textLiteral } from '../../../warehouse/sql/dialect.js';
import { statement } from '../../../warehouse/sql/render.js';
import { settingsOfRead } from '../../1-read/read-settings.js';
import { tombstoneLine } from '../../1-read/stage/lines.js';
import { batchValues } from '../../2-plan/batch.js';
import {
  holdsUnlistedCompanies,
  listedCompanies,
  unlistedCompanies,
} from '../../2-plan/unlisted-companies.js';
import type { EngineContext, StepContext } from '../../context.js';
import { requireTable } from '../../table.js';

/** Few enough to list within an invocation. */
const ROWS_PER_MERGE = 500_000;

/** A list of deletes that the settings made, and the source was not asked for. */
export function isDismissal({ kind, slices }: OpenRead): boolean {
  return kind === 'deleted' && slices.length === 0;
}

/**
 * Opens a read that deletes the rows of unlisted companies, if any are left. As deletes, they are in
 * the audit, the history and the adjustments, and `rebuild` repeats them.
 */
export async function dismissUnlisted(context: EngineContext, table: Table): Promise<void> {
  const { state, run, entity, ports } = context;
  if (!holdsUnlistedCompanies(state, entity)) return;
  const last = run.reads.at(-1);
  if (last?.kind === 'deleted' && last.ending === 'abandoned' && last.company === undefined) {
    const message = `The views of ${entity.name} are not served while it holds companies that are no longer listed.`;
    throw new TruecopyError('engine-failed', message);
  }
  const listed = listedCompanies(state, entity);
  const read = emptyRead(context, table);
  await requireTable(context, read);
  noteLoose(state, layout.read(entity.view, read.readId));
  await context.save();
  const confirmation = await stageUnlistedKeys(context, read, listed);
  // A company that is put back starts with a sweep.
  for (const name of unlistedCompanies(state, entity)) {
    forgetCompany(state, name);
    if (name === '') continue;
    run.notices.push(
      `Company ${name} is no longer listed, so its rows leave ${entity.view}. Raw and _deleted_rows keep them, and listing it again brings them back.${table.archivedRows ? ' Its archived rows stay, since no read could bring those back.' : ''}`,
    );
  }
  for (const name of listed) companyState(state, name);
  if (confirmation.tombstones === 0) return;
  // Marks the work as unfinished, until no such key is found.
  companyState(state, '');
  await writeManifest(ports.objects, read, { listedCompanies: listed });
  beginRead(state, { ...read, confirmation });
}

function emptyRead(
  { state, run, entity, settings, ports }: StepContext,
  table: Table,
): CountedRead {
  const nowMs = ports.clock.nowMs();
  return {
    readId: newReadId(state, run.runId, nowMs, ports.random()),
    openedByRunId: run.runId,
    kind: 'deleted',
    isReread: false,
    hasLookup: false,
    startedAtMs: nowMs,
    touchedAtMs: nowMs,
    settings: settingsOfRead(settings, entity),
    schema: table.schema,
    scope: '',
    definition: '',
    timeByStepMs: {},
    slices: [],
    hasManifest: true,
    census: EMPTY_BATCH_COUNTS,
    decision: 'confirm',
  };
}

async function stageUnlistedKeys(
  context: EngineContext,
  read: OpenRead,
  listed: readonly string[],
): Promise<Confirmation> {
  const { entity, ports, run, state } = context;
  const engine = context.engine();
  const values = {
    ...batchValues(context, read),
    listed: listed.map((name) => `lower(${textLiteral(name)})`).join(', '),
    maxRows: ROWS_PER_MERGE,
  };
  const query = statement(engine, 'unlisted-keys', values, `${run.runId} ${state.ledgerLength}`);
  const segments: string[] = [];
  const tombstoneDigest = emptyDigest();
  let tombstones = 0;
  for await (const rows of inGroups(engine.query(query), KEYS_PER_FILE)) {
    const absent = rows.map((row) => row._key as string);
    const findings = findingsRecord(entity.name, read.startedAtMs, { absent, present: [] });
    const segment = await encodeSegment([findings]);
    const checksum = sha256Of(segment);
    await ports.objects.putIfAbsent(
      layout.confirmation(entity.view, read.readId, checksum),
      segment,
    );
    const lines = absent.map((key) => tombstoneLine(key)).join('');
    await context.stage(read.readId, `confirm-${segments.length}`, lines);
    for (const key of absent) addToDigest(tombstoneDigest, contentHash(key));
    segments.push(checksum);
    tombstones += absent.length;
  }
  return {
    portions: segments.length,
    segments,
    stagedRows: tombstones,
    tombstones,
    tombstoneDigest,
    nearMisses: 0,
    unknown: 0,
    deadLetters: noDeadLetters(),
    clearedDeadLetters: [],
    isDone: true,
  };
}
