import { pagesOf } from '../pipeline/1-read/collections.js';
import { startCursor } from '../pipeline/1-read/cursor.js';
import type { OpenRead, Slice } from '../storage/read/open-read.js';
import { companyState } from '../storage/state/entity.js';
import type { VerifyContext } from './context.js';

/** Near enough to cost few more requests. Every page then begins at another row. */
const SHARE_OF_PAGE = 0.9;

/**
 * A read that repeated the sync's requests would share its blind spots. So its pages are of another
 * size and, where no count vouched for the sync's, they follow one another in another way.
 */
export function byAnotherWay(context: VerifyContext, read: OpenRead): OpenRead {
  const { habits, paging, completeness } = companyState(context.state, read.company);
  const { source, entity } = read.settings;
  const usualRows = Math.min(entity.pageSize, habits?.largestPageRows || Infinity);
  const pageSize = usualRows > 2 ? Math.floor(usualRows * SHARE_OF_PAGE) : entity.pageSize + 1;
  const { pagings } = pagesOf(context.protocol(), read).collection;
  const isUnproven = paging !== undefined && completeness !== 'proven';
  // Not links, which may bring a whole table in one reply.
  const other = (['key', 'offset'] as const).find((by) => by !== paging && pagings.includes(by));
  const slices = read.slices.map(withoutLearntCuts).map((slice) => {
    if (!isUnproven || !other || slice.selection.keys) return slice;
    const { pagedBy, position } = startCursor(other, false);
    return { ...slice, cursor: { ...slice.cursor, pagedBy, position } };
  });
  return { ...read, slices, settings: { source, entity: { ...entity, pageSize } } };
}

/** A row that lies between the sync's slices would lie between these too. */
function withoutLearntCuts({ cursor, ...slice }: Slice): Slice {
  const phase = cursor.phase === 'cut' ? 'pages' : cursor.phase;
  return { ...slice, cursor: { ...cursor, phase, cuts: undefined } };
}
