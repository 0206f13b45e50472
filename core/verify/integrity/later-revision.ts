import type { ObjectStore } from '../../base/ports.js';
import { commitRecords } from '../../storage/raw/commit-log.js';
import { revisionWatch } from '../../storage/raw/revisions.js';
import type { Head } from './result.js';

/** Says so if a record that the given head does not cover changes how a close under that head is read. */
export async function doubtOfLaterRecords(
  objects: ObjectStore,
  view: string,
  given: Head,
  present: Head,
): Promise<string[]> {
  if (given.record === present.record) return [];
  const revises = revisionWatch();
  let closeRecord: number | undefined;
  for await (const { number, entry } of commitRecords(objects, view, present.record)) {
    const isLater = number > given.record;
    if (revises(entry, isLater ? closeRecord : undefined)) {
      return [
        `Your head does not cover record ${number}, which renamed columns or corrected times of a closed period. Give a later head too.`,
      ];
    }
    if (!isLater && entry.kind === 'closed') closeRecord = number;
  }
  return [];
}
