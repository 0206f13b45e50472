import type { ReadRecord } from '../../base/outcome.js';
import type { ObjectStore } from '../../base/ports.js';
import { locateKeyList } from '../../storage/key-list.js';
import { layout } from '../../storage/layout.js';
import { exactCounts, proofOf } from '../../storage/read/completeness.js';
import {
  countDeadLetters,
  type DeadLetters,
  joinDeadLetters,
} from '../../storage/read/dead-letters.js';
import { expectedRows, listsCandidates } from '../../storage/read/kinds.js';
import {
  countedKeysOf,
  listsParents,
  type OpenRead,
  sumOverSlices,
} from '../../storage/read/open-read.js';

export function deadLettersOf(read: OpenRead): DeadLetters {
  const fromPages = read.slices.map(({ tally }) => tally.deadLetters);
  return joinDeadLetters(
    read.confirmation ? [...fromPages, read.confirmation.deadLetters] : fromPages,
  );
}

export function readRecord(
  read: OpenRead,
  ending: ReadRecord['ending'],
  objects: ObjectStore,
): ReadRecord {
  const isCommitted = ending === 'committed';
  const counts = isCommitted ? (read.finalCensus ?? read.census) : undefined;
  const deadLettered = countDeadLetters(deadLettersOf(read));
  const rowsRead = sumOverSlices(read, ({ tally }) => tally.rowsRead);
  const keys = listsParents(read) ? rowsRead : countedKeysOf(read);
  const isJudged = expectedRows(read) === 'all' && ending !== 'abandoned';
  const unchanged =
    read.kind === 'sweep'
      ? (counts?.unchanged ?? Math.max(0, keys - deadLettered))
      : (counts?.unchanged ?? 0) + sumOverSlices(read, ({ tally }) => tally.droppedRows);
  return {
    readId: read.readId,
    kind: read.kind,
    company: read.company,
    days: read.chosenDays,
    ending,
    sourceCount: listsParents(read) ? null : (exactCounts(read, keys)?.after ?? null),
    completeness: isJudged ? proofOf(read, countedKeysOf(read)) : undefined,
    rowsRead,
    inserted: counts?.inserted ?? 0,
    updated: (counts?.updated ?? 0) - (counts?.archived ?? 0),
    unchanged: isCommitted ? unchanged : 0,
    deleted: counts?.deleted ?? 0,
    archived: counts?.archived,
    returned: counts?.returned,
    deadLettered,
    unstampedChanges: counts?.unstamped ?? 0,
    unstampedColumns: counts && read.unstampedColumns,
    nearMisses: listsCandidates(read) ? 0 : (read.confirmation?.nearMisses ?? 0),
    refusedList: read.objection && read.missing && locateKeyList(objects, read.missing),
    audit: read.audit && objects.locate(layout.audit(read.settings.entity.view, read.readId)),
    timeByStepMs: read.timeByStepMs,
  };
}
