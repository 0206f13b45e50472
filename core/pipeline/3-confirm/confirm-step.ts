import { addToDigest, contentHash, emptyDigest } from '../../base/digest.js';
import { valueWatch } from '../../schema/value-watch.js';
import { sha256Of } from '../../storage/documents.js';
import { readKeyFiles, readKeySet } from '../../storage/key-list.js';
import { layout } from '../../storage/layout.js';
import { type Findings, findingsRecord } from '../../storage/raw/findings.js';
import { type Exchange, encodeSegment, loadSegment } from '../../storage/raw/segment.js';
import { addDeadLetter, noDeadLetters } from '../../storage/read/dead-letters.js';
import type { Confirmation } from '../../storage/read/evidence.js';
import type { OpenRead, ReadWithMissingKeys } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { collectionOf } from '../1-read/collections.js';
import { archivedLine, rowLine, tombstoneLine } from '../1-read/stage/lines.js';
import { rowTyper } from '../1-read/stage/type-row.js';
import { groupOfKey } from '../2-plan/groups.js';
import type { SourceContext, StepContext } from '../context.js';
import { emptyForgottenFiles, stageChunk } from './confirm-files.js';
import { openExamination } from './examination.js';
import { readFindings } from './read-findings.js';

/** Few enough to ask about one by one within an invocation. It divides a list's file evenly. */
const KEYS_PER_CHUNK = 250;

/** Turns each missing key into a tombstone, an archived row or an update, or leaves it unknown. */
export async function confirmStep(
  context: SourceContext,
  read: ReadWithMissingKeys,
): Promise<void> {
  read.confirmation ??= {
    portions: 0,
    segments: [],
    stagedRows: 0,
    tombstones: 0,
    tombstoneDigest: emptyDigest(),
    nearMisses: 0,
    unknown: 0,
    deadLetters: noDeadLetters(),
    clearedDeadLetters: [],
  };
  const { confirmation } = read;
  await emptyForgottenFiles(context, read);
  await stageLastChunk(context, read, confirmation);
  const collection = collectionOf(context.protocol(), read);
  const examine = await openExamination(context, read, collection);
  const first = confirmation.portions * KEYS_PER_CHUNK;
  const firstCovered = read.missing.count - (read.coveredKeys ?? 0);
  for await (const keys of readKeyFiles(context.ports.objects, read.missing, first)) {
    for (let start = 0; start < keys.length; start += KEYS_PER_CHUNK) {
      const chunk = keys.slice(start, start + KEYS_PER_CHUNK);
      const uncovered = Math.max(0, firstCovered - confirmation.portions * KEYS_PER_CHUNK);
      const { exchanges, rejection, isDoubtful, leftFilter, ...findings } = await examine(
        chunk,
        new Set(chunk.slice(uncovered)),
      );
      exchanges.push(findingsRecord(context.entity.name, context.ports.clock.nowMs(), findings));
      const lines = await storeChunk(context, read, confirmation, exchanges);
      count(confirmation, chunk, findings);
      countLeftFilter(read, confirmation, leftFilter);
      confirmation.isDoubtful ||= isDoubtful;
      confirmation.rejection = rejection ?? confirmation.rejection;
      confirmation.portions++;
      await context.save();
      await stageChunk(context, read, confirmation.portions - 1, lines);
    }
  }
  confirmation.approvedNearMisses = await approvedAmong(context, read, confirmation.nearMissKeys);
  confirmation.isDone = true;
}

async function approvedAmong({ state, ports }: StepContext, read: OpenRead, keys: string[] = []) {
  if (keys.length === 0) return undefined;
  const { approved = [] } = companyState(state, read.company);
  const approvedKeys = await readKeySet(ports.objects, approved);
  return keys.filter((key) => approvedKeys.has(key));
}

function count(confirmation: Confirmation, keys: readonly string[], findings: Findings): void {
  const { absent, present, alive = [], archived = [] } = findings;
  confirmation.unknown += keys.length - [absent, archived, present, alive].flat().length;
  if (archived.length > 0) confirmation.archived = (confirmation.archived ?? 0) + archived.length;
  confirmation.nearMisses += present.length + alive.length;
  confirmation.unrefreshed = (confirmation.unrefreshed ?? 0) + alive.length;
  const nearMisses = [...(confirmation.nearMissKeys ?? []), ...present, ...alive];
  confirmation.nearMissKeys = nearMisses.slice(0, KEYS_PER_CHUNK);
}

function countLeftFilter(read: OpenRead, confirmation: Confirmation, keys: readonly string[] = []) {
  if (keys.length === 0) return;
  const counts = new Map(Object.entries(confirmation.leftFilter ?? {}));
  for (const company of keys.map(groupOfKey(read)))
    counts.set(company, (counts.get(company) ?? 0) + 1);
  confirmation.leftFilter = Object.fromEntries(counts);
}

/** The invocation before this one may have died between counting a chunk and staging it. */
async function stageLastChunk(context: StepContext, read: OpenRead, { segments }: Confirmation) {
  const checksum = segments.at(-1);
  if (checksum === undefined) return;
  const key = layout.confirmation(context.entity.view, read.readId, checksum);
  const { lines } = findingsIn(
    context,
    read,
    await loadSegment(context.ports.objects, key, checksum),
  );
  await stageChunk(context, read, segments.length - 1, lines);
}

function findingsIn(context: StepContext, read: OpenRead, exchanges: Exchange[]) {
  const { tombstones, archived, nearMisses } = readFindings(
    exchanges,
    collectionOf(context.protocol(), read),
    rowTyper(read.schema, read.settings.entity, valueWatch(read, context.state)),
  );
  const lines = [
    ...tombstones.map((key) => tombstoneLine(key)),
    ...archived.map((key) => archivedLine(key)),
    ...nearMisses.map((row) => rowLine(row, 0)),
  ];
  return { tombstones, archived, nearMisses, lines };
}

/** Stores the answers in raw, counts them, and gives the lines to stage. */
async function storeChunk(
  context: StepContext,
  read: OpenRead,
  confirmation: Confirmation,
  exchanges: Exchange[],
) {
  const { objects } = context.ports;
  const { view } = context.entity;
  const segment = await encodeSegment(exchanges);
  const checksum = sha256Of(segment);
  await objects.putIfAbsent(layout.confirmation(view, read.readId, checksum), segment);

  const { tombstones, archived, nearMisses, lines } = findingsIn(context, read, exchanges);
  confirmation.segments.push(checksum);
  confirmation.stagedRows += lines.length;
  confirmation.tombstones += tombstones.length;
  for (const key of tombstones) addToDigest(confirmation.tombstoneDigest, contentHash(key));
  const { listed } = companyState(context.state, read.company).deadLetters;
  const settled = [...tombstones, ...archived, ...nearMisses.map(({ key }) => key)];
  confirmation.clearedDeadLetters.push(...settled.filter((key) => key in listed));
  const outdated = archived.filter((key) => key in listed);
  if (outdated.length > 0)
    confirmation.archivedDeadLetters = [...(confirmation.archivedDeadLetters ?? []), ...outdated];
  for (const row of nearMisses) if ('reason' in row) addDeadLetter(confirmation.deadLetters, row);
  return lines;
}
