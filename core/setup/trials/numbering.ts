import type { RestPaging } from '../../settings/rest.js';
import { askList, isEmpty, type Reply, startsAlike } from './reply.js';
import { type Subject, withQuery, withRest } from './subject.js';

export type Numbering = Extract<RestPaging, { type: 'page' | 'offset' }>;

/** `unclear` is a parameter that has an effect, but not that of a page number or an offset. */
type NumberingTrial =
  { readonly paging: Numbering } | { readonly effect: 'none' | 'unclear'; readonly reply: Reply };

/**
 * Finds out whether a parameter numbers pages or rows, and from where, by holding its first values
 * against the bare first reply. `guess.type` decides only where the list is too short to tell.
 */
export async function tryNumbering(
  subject: Subject,
  guess: Pick<Numbering, 'type' | 'parameter' | 'sizeParameter'>,
  bare: Reply,
): Promise<NumberingTrial> {
  const { parameter, sizeParameter } = guess;
  const unpaged = withRest(subject, { paging: { type: 'none' } });
  const size = sizeParameter && { [sizeParameter]: String(subject.entity.pageSize) };
  const at = (value: number) => askList(withQuery(unpaged, { ...size, [parameter]: `${value}` }));
  const found = (type: Numbering['type'], first: number) => ({
    paging: (type === 'page' || first > 0
      ? { type, parameter, first }
      : { type, parameter }) as Numbering,
  });

  const two = await at(2);
  if (startsAlike(two, bare)) return { effect: 'none', reply: two };
  const one = await at(1);
  const first = startsAlike(one, bare) ? 1 : 0;
  const [start, step] = first === 1 ? [one, two] : [await at(0), one];
  if (!startsAlike(start, bare)) {
    return { effect: two.lack && start.lack === two.lack ? 'none' : 'unclear', reply: two };
  }
  const isLonger = start.rows.length > 1;
  if (isLonger && step.keys[0] === start.keys[1]) return found('offset', first);
  if (isEmpty(step) || (step.rows.length > 0 && !start.keys.includes(step.keys[0] as string))) {
    return found(isLonger ? 'page' : guess.type, first);
  }
  if (step.lack && guess.type === 'offset') {
    // Some take only an offset that is a multiple of the page size.
    const round = await at(first + (size ? subject.entity.pageSize : start.rows.length));
    const goesOn = round.rows.length > 0 && !start.keys.includes(round.keys[0] as string);
    if (goesOn || isEmpty(round)) return found('offset', first);
  }
  // Pages that overlap, or a second one that fails, still show that pages are numbered.
  const isPaged = guess.type === 'page' && (step.rows.length > 0 || step.lack === 'refused');
  return isPaged ? found('page', first) : { effect: 'unclear', reply: step };
}
