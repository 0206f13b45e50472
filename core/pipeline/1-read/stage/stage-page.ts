import { addToDigest, contentHash } from '../../../base/digest.js';
import type { ChildRows, KeyParts, Page, SourceRow } from '../../../base/exchange.js';
import { keyText } from '../../../schema/keys.js';
import type { EntitySchema } from '../../../schema/types.js';
import { addDeadLetter } from '../../../storage/read/dead-letters.js';
import { noMembers } from '../../../storage/read/members.js';
import { MAX_RECENT_ROWS, remember, type Tally } from '../../../storage/read/tally.js';
import type { ByteWriter } from './byte-writer.js';
import { listedKeyLine, orderOf, writeRow } from './lines.js';
import type { MemberCounter } from './members.js';
import type { RowTyper } from './type-row.js';

/** A stamp before this is a source's way to write "none". */
const EARLIEST_REAL_STAMP = '1971';

/** Stamps in canonical text, as they stand at one moment of the source's clock. */
export interface StampBounds {
  /** The next poll asks for these again. */
  readonly polledFrom: string;
  readonly readFrom: string;
  /** No zone is further ahead. */
  readonly latest: string;
}

export interface Staging {
  readonly schema: EntitySchema;
  readonly typeRow: RowTyper;
  readonly readKey: (row: SourceRow) => KeyParts;
  readonly readStamp: (row: SourceRow) => string | null | undefined;
  readonly countMembers: MemberCounter;
  readonly boundsAt: (startMs: number) => StampBounds;
  readonly slice: number;
  readonly sliceCount: number;
  /** What the pages' rows become. `outside` are listed keys too, but for the keys in `inside`. */
  readonly makes: 'rows' | 'keys' | 'listedKeys' | 'outside';
  /** Whether absence will be judged, so that a dead letter's key must count as present. */
  readonly showsAbsence: boolean;
  /** The last merged hash of recently stamped rows. Undefined where every row must be staged. */
  readonly merged?: Readonly<Record<string, string>>;
  /** What the last poll was served. */
  readonly inside: Readonly<Record<string, string>>;
  /** Keys that are known to be in neither the scope nor the table. */
  readonly outside?: ReadonlySet<string>;
  /** Undefined where there are none. */
  readonly openDeadLetters?: Readonly<Record<string, string>>;
}

export interface Staged {
  readonly lines: ByteWriter;
  readonly listedKeys: ByteWriter;
}

/** Turns a page into staged lines. `clock` is the source's, when the slice began. */
export function stagePage(
  page: Page,
  tally: Tally,
  staging: Staging,
  staged: Staged,
  clock: { readonly startMs: number } | undefined,
): void {
  const { rows, families } = page;
  const bounds = clock && staging.boundsAt(clock.startMs);
  for (const { stamp } of families ?? []) noteStamp(tally, stamp, bounds);
  if (staging.makes === 'rows') {
    tally.members ??= noMembers(staging.schema);
    staging.countMembers(rows, tally.members);
  }
  if (staging.makes === 'outside') {
    for (const row of rows) noteStamp(tally, staging.readStamp(row), bounds);
    const keys = families?.map(({ parent }) => parent) ?? rows.map(staging.readKey);
    stageOutside(keys, tally, staging, staged);
  } else if (families)
    for (const family of families) stageChildRows(family, tally, staging, staged);
  else if (staging.makes === 'rows') stageRows(rows, tally, staging, staged, bounds);
  else stageKeys(rows, tally, staging, staged);
}

function noteStamp(tally: Tally, stamp: string | null | undefined, bounds?: StampBounds): void {
  if (stamp === undefined) return;
  if (stamp === null || stamp < EARLIEST_REAL_STAMP) tally.sawUnstamped = true;
  else if (bounds && stamp > (tally.reachedStamp ?? '') && stamp <= bounds.latest) {
    tally.reachedStamp = stamp;
    if (stamp.slice(0, 19) > bounds.readFrom) tally.sawWrites = true;
  }
}

function stageOutside(keys: readonly KeyParts[], tally: Tally, staging: Staging, staged: Staged) {
  tally.outside ??= [];
  for (const parts of keys) {
    const key = keyText(parts);
    tally.rowsRead++;
    if (key in staging.inside) continue;
    if (tally.outside.length < MAX_RECENT_ROWS) tally.outside.push(key);
    if (!staging.outside?.has(key)) stageListedKey(parts, tally, staged);
  }
}

function stageRows(
  rows: readonly SourceRow[],
  tally: Tally,
  staging: Staging,
  { lines }: Staged,
  bounds?: StampBounds,
): void {
  const recentFrom = bounds?.polledFrom;
  // A row that a poll was served, for whatever reason, may be served to the next one too.
  const wasPolled = Object.keys(staging.inside).length > 0 ? staging.inside : undefined;
  const { typeRow, merged, openDeadLetters } = staging;
  let hasDeadLetters = Object.keys(tally.deadLetters.listed).length > 0;
  for (const sourceRow of rows) {
    const row = typeRow(sourceRow);
    const order = orderOf(tally.rowsRead++, staging.slice, staging.sliceCount);
    if ('hash' in row) {
      addToDigest(tally.digest, row.hash);
      if (hasDeadLetters) delete tally.deadLetters.listed[row.key];
      if (openDeadLetters?.[row.key] !== undefined) tally.mended.push(row.key);
      const { stamp } = row;
      if (stamp && stamp > (tally.newestStamp ?? '')) tally.newestStamp = stamp;
      noteStamp(tally, stamp, bounds);
      const isRecent = stamp && recentFrom && stamp >= recentFrom.slice(0, stamp.length);
      if (stamp !== undefined && (isRecent || merged || wasPolled?.[row.key])) {
        remember(tally, row.key, row.hash);
      } else if (stamp !== undefined && tally.recentRows > 0) delete tally.recent[row.key];
      if (merged?.[row.key] === row.hash && !tally.superseded[row.key]) {
        tally.droppedRows++;
        continue;
      }
    } else {
      addToDigest(tally.digest, contentHash(row.key));
      addDeadLetter(tally.deadLetters, row, staging.sliceCount);
      hasDeadLetters = true;
      delete tally.recent[row.key];
      if (!staging.showsAbsence) continue;
    }
    if (merged?.[row.key] !== undefined) tally.superseded[row.key] = true;
    tally.stagedRows++;
    writeRow(lines, row, order);
  }
}

function stageKeys(rows: readonly SourceRow[], tally: Tally, staging: Staging, staged: Staged) {
  for (const row of rows) {
    const parts = staging.readKey(row);
    const key = keyText(parts);
    const order = orderOf(tally.rowsRead++, staging.slice, staging.sliceCount);
    addToDigest(tally.digest, contentHash(key));
    if (staging.makes === 'listedKeys') stageListedKey(parts, tally, staged);
    else {
      tally.stagedRows++;
      writeRow(staged.lines, { key, reason: '' }, order);
    }
  }
}

function stageListedKey(key: KeyParts, tally: Tally, staged: Staged): void {
  tally.hintRows++;
  staged.listedKeys.json(listedKeyLine(key));
}

/** A parent's rows are staged whole or not at all, since a row left out would look deleted. */
function stageChildRows(family: ChildRows, tally: Tally, staging: Staging, staged: Staged): void {
  const { merged, typeRow } = staging;
  const key = keyText(family.parent);
  if (merged) {
    const hashes = family.rows.map(typeRow).map((row) => ('hash' in row ? row.hash : undefined));
    const isInParts = family.next !== undefined || family.isSequel;
    const isSimple = !isInParts && !tally.superseded[key] && !hashes.includes(undefined);
    const hash = contentHash(hashes.toSorted().join());
    if (isSimple && !(key in tally.recent)) remember(tally, key, hash);
    else delete tally.recent[key];
    if (isInParts) tally.superseded[key] = true;
    if (isSimple && merged[key] === hash) {
      tally.rowsRead += hashes.length;
      tally.droppedRows += hashes.length;
      return;
    }
    if (merged[key] !== undefined) tally.superseded[key] = true;
  }
  stageListedKey(family.parent, tally, staged);
  addToDigest(tally.digest, contentHash(key));
  if (staging.makes === 'keys') stageKeys(family.rows, tally, staging, staged);
  else stageRows(family.rows, tally, { ...staging, merged: undefined }, staged);
}
