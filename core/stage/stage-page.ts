import type { Family, KeyParts, Page, SourceRow } from '../source/source.js';
import type { ByteWriter } from './byte-writer.js';
import { addDeadLetter } from './dead-letters.js';
import { addToDigest, contentHash } from './digest.js';
import { keyText } from './keys.js';
import { hintLine, orderOf, writeRow } from './lines.js';
import { remember, type Tally } from './tally.js';
import type { RowTyper } from './type-row.js';

export interface Staging {
  readonly typeRow: RowTyper;
  readonly readKey: (row: SourceRow) => KeyParts;
  readonly slice: number;
  readonly sliceCount: number;
  /** What the pages' rows become. */
  readonly makes: 'rows' | 'keys' | 'hints';
  /** Whether absence will be judged, so that a dead letter's key must count as present. */
  readonly showsAbsence: boolean;
  /** The last merged hash of recently stamped rows. Undefined where every row must be staged. */
  readonly merged?: Readonly<Record<string, string>>;
  /** Undefined where there are none. */
  readonly openDeadLetters?: Readonly<Record<string, string>>;
}

export interface Staged {
  readonly lines: ByteWriter;
  readonly hints: ByteWriter;
}

/** Turns a page into staged lines. Rows stamped from `recentFrom` on are remembered. */
export function stagePage(
  page: Page,
  tally: Tally,
  staging: Staging,
  staged: Staged,
  recentFrom: string | undefined,
): void {
  if (page.families)
    for (const family of page.families) stageFamily(family, tally, staging, staged);
  else if (staging.makes === 'rows') stageRows(page.rows, tally, staging, staged, recentFrom);
  else stageKeys(page.rows, tally, staging, staged);
}

function stageRows(
  rows: readonly SourceRow[],
  tally: Tally,
  staging: Staging,
  { lines }: Staged,
  recentFrom?: string,
): void {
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
      if (stamp && recentFrom && stamp >= recentFrom.slice(0, stamp.length)) {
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
    if (staging.makes === 'hints') stageHint(parts, tally, staged);
    else {
      tally.stagedRows++;
      writeRow(staged.lines, { key, reason: '' }, order);
    }
  }
}

function stageHint(key: KeyParts, tally: Tally, staged: Staged): void {
  tally.hintRows++;
  staged.hints.json(hintLine(key));
}

/** A family is staged whole or not at all, since a row left out would look deleted. */
function stageFamily(family: Family, tally: Tally, staging: Staging, staged: Staged): void {
  const { merged, typeRow } = staging;
  const key = keyText(family.parent);
  if (merged) {
    const hashes = family.rows.map(typeRow).map((row) => ('hash' in row ? row.hash : undefined));
    const isSimple = !family.next && !tally.superseded[key] && !hashes.includes(undefined);
    const hash = contentHash(hashes.toSorted().join());
    if (isSimple && !(key in tally.recent)) remember(tally, key, hash);
    else delete tally.recent[key];
    if (family.next) tally.superseded[key] = true;
    if (isSimple && merged[key] === hash) {
      tally.rowsRead += hashes.length;
      tally.droppedRows += hashes.length;
      return;
    }
    if (merged[key] !== undefined) tally.superseded[key] = true;
  }
  stageHint(family.parent, tally, staged);
  addToDigest(tally.digest, contentHash(key));
  if (staging.makes === 'keys') stageKeys(family.rows, tally, staging, staged);
  else stageRows(family.rows, tally, { ...staging, merged: undefined }, staged);
}
