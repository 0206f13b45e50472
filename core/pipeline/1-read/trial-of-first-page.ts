import { pagedSlices } from '../../storage/read/open-read.js';
import { pagesOf } from './collections.js';
import type { Trial } from './trial.js';

/** The row that a request with no page number begins with must be on the read's first page. */
export async function skipsFirstPage(trial: Trial): Promise<boolean> {
  const ties = pagedSlices(trial.read).every(({ cursor }) => cursor.rows === cursor.countAfter);
  if (!trial.collection.bareRequest || ties) return false;
  // Twice, since a write between the two requests can move the row.
  for (let attempt = 0; attempt < 2; attempt++) {
    const key = await keyAtStart(trial);
    const page = key === undefined ? undefined : await trial.firstPage({});
    if (!page || page.rows.some((row) => trial.keyOf(row) === key)) return false;
  }
  return true;
}

async function keyAtStart(trial: Trial): Promise<string | undefined> {
  const { context, read, collection } = trial;
  const bare = await trial.ask(collection.bareRequest);
  if (bare) return bare.rows[0] && trial.keyOf(bare.rows[0]);
  // The source insists on a number. Some answer one that is out of range with their last page.
  const manner = { ...read.manner, earlierPages: (read.manner?.earlierPages ?? 0) + 1 };
  const earlier = pagesOf(context.protocol(), { ...read, manner }).collection;
  const keys = (await trial.firstPage({}, earlier))?.rows.map((row) => trial.keyOf(row)) ?? [];
  const isLastPage = pagedSlices(read).some(({ cursor }) => keys.includes(cursor.lastKey ?? ''));
  return isLastPage ? undefined : keys[0];
}
