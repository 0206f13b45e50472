import { askList } from './reply.js';
import { type Subject, withRest } from './subject.js';
import { pagingOf, walk } from './survey.js';

const USUAL_LIMITS = [500, 250, 200, 100, 50, 25, 20, 10];

/**
 * The largest page size, up to the subject's, that the source takes. Where pages are numbered it
 * must also serve it in full, since some cut a page but count on from the size that was asked for.
 */
export async function findPageSize(subject: Subject, servedRows: number): Promise<number> {
  const paging = pagingOf(subject);
  const wanted = subject.entity.pageSize;
  if (paging.type === 'none' || !paging.sizeParameter) return wanted;
  for (const pageSize of [wanted, ...USUAL_LIMITS.filter((limit) => limit < wanted)]) {
    const { length } = (await askList(withRest(subject, {}, pageSize))).rows;
    if (length === 0) continue;
    if (length >= pageSize || (paging.type !== 'page' && paging.type !== 'offset')) return pageSize;
    const { pages } = await walk(withRest(subject, {}, length), 2);
    return pages.length > 1 ? length : pageSize;
  }
  return servedRows;
}
