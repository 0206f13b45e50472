import type { Context } from '../flow/context.js';
import { companyState } from '../flow/state.js';
import { layout } from '../layout.js';
import { type KeyList, readKeyFiles, readKeySet } from '../plan/key-list.js';
import { type Exchange, encodeSegment } from '../raw/segment.js';
import { collectionOf } from '../read/kinds.js';
import type { OpenRead } from '../read/open-read.js';
import { valueWatch } from '../schema/value-watch.js';
import type { Collection } from '../source/source.js';
import { addDeadLetter, type DeadLetters, noDeadLetters } from '../stage/dead-letters.js';
import { addToDigest, contentHash, type Digest, emptyDigest } from '../stage/digest.js';
import { rowLine, tombstoneLine } from '../stage/lines.js';
import { rowTyper } from '../stage/type-row.js';
import { sha256Of } from '../stored.js';
import { openExamination } from './examination.js';
import { type Findings, findingsRecord, readFindings } from './findings.js';

/** Few enough to ask about one by one within an invocation. It divides a list's file evenly. */
const KEYS_PER_PORTION = 250;

export interface Confirmation {
  portions: number;
  /** The checksum of each portion's raw segment. */
  readonly segments: string[];
  stagedRows: number;
  tombstones: number;
  readonly tombstoneDigest: Digest;
  nearMisses: number;
  /** The first few. */
  nearMissKeys?: string[];
  /** Those of them that were approved, so that the refused sweep lacked them too. */
  approvedNearMisses?: string[];
  /** The near misses whose values the lookup could not bring up to date. */
  unrefreshed?: number;
  unknown: number;
  /** The source was down, or denied a live key. */
  isDoubtful?: boolean;
  /** Why the source would not answer, if it said. */
  rejection?: string;
  readonly deadLetters: DeadLetters;
  /** Keys of earlier dead letters that are gone, or now type. */
  readonly clearedDeadLetters: string[];
  isDone?: true;
}

/** Turns each missing key into a tombstone or an update, or leaves it unknown. */
export async function confirmStep(context: Context, read: OpenRead): Promise<void> {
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
  const collection = collectionOf(context.protocol(), read);
  const examine = await openExamination(context, read, collection);
  const first = confirmation.portions * KEYS_PER_PORTION;
  for await (const keys of readKeyFiles(context.ports.objects, read.missing as KeyList, first)) {
    for (let start = 0; start < keys.length; start += KEYS_PER_PORTION) {
      const portion = keys.slice(start, start + KEYS_PER_PORTION);
      const { exchanges, rejection, isDoubtful, ...findings } = await examine(portion);
      exchanges.push(findingsRecord(context.entity.name, context.ports.clock.nowMs(), findings));
      await storePortion(context, read, collection, exchanges);
      count(confirmation, portion, findings);
      confirmation.isDoubtful ||= isDoubtful;
      confirmation.rejection = rejection ?? confirmation.rejection;
      confirmation.portions++;
      await context.saveNowAndThen();
    }
  }
  confirmation.approvedNearMisses = await approvedAmong(context, read, confirmation.nearMissKeys);
  confirmation.isDone = true;
}

async function approvedAmong({ state, ports }: Context, read: OpenRead, keys: string[] = []) {
  if (keys.length === 0) return undefined;
  const { approved = [] } = companyState(state, read.company);
  const approvedKeys = await readKeySet(ports.objects, approved);
  return keys.filter((key) => approvedKeys.has(key));
}

function count(confirmation: Confirmation, keys: readonly string[], findings: Findings): void {
  const { absent, present, alive = [] } = findings;
  confirmation.unknown += keys.length - absent.length - present.length - alive.length;
  confirmation.nearMisses += present.length + alive.length;
  confirmation.unrefreshed = (confirmation.unrefreshed ?? 0) + alive.length;
  const nearMisses = [...(confirmation.nearMissKeys ?? []), ...present, ...alive];
  confirmation.nearMissKeys = nearMisses.slice(0, KEYS_PER_PORTION);
}

async function storePortion(
  context: Context,
  read: OpenRead,
  collection: Collection,
  exchanges: Exchange[],
) {
  const { objects } = context.ports;
  const { view } = context.entity;
  const confirmation = read.confirmation as Confirmation;
  const segment = await encodeSegment(exchanges);
  const checksum = sha256Of(segment);
  await objects.putIfAbsent(layout.confirmation(view, read.readId, checksum), segment);

  const { tombstones, nearMisses } = readFindings(
    exchanges,
    collection,
    rowTyper(read.schema, read.settings.entity, valueWatch(read, context.state)),
  );
  const lines = [
    ...tombstones.map((key) => tombstoneLine(key)),
    ...nearMisses.map((row) => rowLine(row, 0)),
  ];
  // Lookups take time, and an invocation that was replaced meanwhile must not stage over its heir.
  await context.save();
  // Written even when empty, to replace what an earlier attempt staged under this name.
  await context.stage(read.readId, `confirm-${confirmation.portions}`, lines.join(''));

  confirmation.segments.push(checksum);
  confirmation.stagedRows += lines.length;
  confirmation.tombstones += tombstones.length;
  for (const key of tombstones) addToDigest(confirmation.tombstoneDigest, contentHash(key));
  const { listed } = companyState(context.state, read.company).deadLetters;
  const settled = [...tombstones, ...nearMisses.map(({ key }) => key)];
  confirmation.clearedDeadLetters.push(...settled.filter((key) => key in listed));
  for (const row of nearMisses) if ('reason' in row) addDeadLetter(confirmation.deadLetters, row);
}
