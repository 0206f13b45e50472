import type { ObjectStore } from '../../base/ports.js';
import type { EntitySchema } from '../../schema/types.js';
import type { CarriedClose, Restatement } from '../closes.js';
import { lost } from '../documents.js';
import { AUDIT_PREFIX, firstTableOf, layout } from '../layout.js';
import { type CommitLogHead, commitRecords, headAt, type StoredRecord } from './commit-log.js';

const RECORD_NAME = /\/(\d{8})\.json$/;

/** What a whole commit log says, beside the merges and closes that a rebuild replays in order. */
export interface Chain {
  head: CommitLogHead;
  /** The latest. Undefined if nothing was ever merged. */
  schema?: EntitySchema;
  /** Every table that held the entity, the latest last. */
  readonly tables: Set<string>;
  /** Of each sealed object, by key. */
  readonly hashes: Map<string, string>;
  /** The right times of records that a wrong clock dated, by number. */
  readonly timesMs: Map<number, number>;
  /** The last merge, with its time as the latest table has it. */
  lastMerge?: { readonly number: number; readonly atMs: number };
  readonly restatements: Restatement[];
  readonly carried: CarriedClose[];
}

/** Otherwise a record at the end could bless an edit to raw, and leave every earlier head true. */
export const canBeSealedAgain = (key: string) => key.startsWith(AUDIT_PREFIX);

/** How many records there should be. A listing shows those that lie beyond a gap. */
export async function storedCommitLogLength(objects: ObjectStore, view: string): Promise<number> {
  const keys = await objects.list(layout.commitLog(view));
  return Number(keys.flatMap((key) => RECORD_NAME.exec(key)?.[1] ?? []).at(-1) ?? 0);
}

/** Reads every record, and throws unless they form one chain that passes through `known`. */
export async function readChain(
  objects: ObjectStore,
  view: string,
  known: CommitLogHead,
): Promise<Chain> {
  const length = Math.max(known.ledgerLength, await storedCommitLogLength(objects, view));
  const chain: Chain = {
    head: { ledgerLength: 0 },
    tables: new Set(),
    hashes: new Map(),
    timesMs: new Map(),
    restatements: [],
    carried: [],
  };
  const ofRecords = new Map<string, string>();
  const expectHash = (key: string, hash: string) => {
    if ((ofRecords.get(key) ?? hash) !== hash)
      throw lost(objects, key, 'is not the record that was written there');
  };
  const merges: [number: number, atMs: number][] = [];
  for await (const stored of commitRecords(objects, view, length)) {
    const { number, entry, hash } = stored;
    const key = layout.commitRecord(view, number);
    ofRecords.set(key, hash);
    const isInPlace =
      entry.previous === undefined
        ? chain.head.ledgerHash === undefined
        : (entry.previous === null) === (number === 1);
    if (!isInPlace) throw lost(objects, key, 'does not belong at its place in the commit log');
    if (entry.previous) expectHash(layout.commitRecord(view, number - 1), entry.previous);
    for (const [held, heldHash] of Object.entries(entry.holds ?? {})) expectHash(held, heldHash);
    if (number === known.ledgerLength && known.ledgerHash) expectHash(key, known.ledgerHash);
    takeIn(chain, view, stored);
    if (entry.kind === 'merged') merges.push([number, entry.atMs]);
  }
  dateMerges(chain, merges);
  return chain;
}

/** Versions are ordered by time. Whatever a later record says, none may move to before a close. */
function dateMerges(chain: Chain, merges: readonly [number: number, atMs: number][]): void {
  for (const [number, recordedMs] of merges) {
    const earliestMs = (chain.lastMerge?.atMs ?? -Infinity) + 1;
    const atMs = Math.max(chain.timesMs.get(number) ?? recordedMs, earliestMs);
    if (atMs !== recordedMs || chain.timesMs.has(number)) chain.timesMs.set(number, atMs);
    chain.lastMerge = { number, atMs };
  }
}

function takeIn(chain: Chain, view: string, stored: StoredRecord): void {
  const { entry } = stored;
  chain.head = headAt(stored);
  for (const [key, hash] of Object.entries(entry.holds ?? {})) {
    if (!chain.hashes.has(key) || canBeSealedAgain(key)) chain.hashes.set(key, hash);
  }
  if ('schema' in entry) chain.schema = entry.schema ?? chain.schema;
  if (entry.kind === 'carried') chain.carried.push(...entry.closes);
  if (entry.kind === 'restated') chain.restatements.push(entry.restatement);
  if (entry.kind === 'merged')
    chain.tables.add(entry.table ?? [...chain.tables].at(-1) ?? firstTableOf(view));
  if (entry.kind === 'rebuilt' || entry.kind === 'retyped') {
    chain.tables.add(entry.id);
    for (const [number, timeMs] of Object.entries(entry.timesMs ?? {}))
      chain.timesMs.set(Number(number), timeMs);
  }
}
