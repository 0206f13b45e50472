import { COUNT_HEADER, wordingOf } from './rest-wording.js';
import type { Dialect } from './swarm.js';

/** A setting of the orders, its right value, and the words by which a message names it. */
export interface Mend {
  readonly field: string;
  readonly value: unknown;
  readonly named: RegExp;
}

interface Paging {
  readonly type: string;
  readonly first?: number;
  readonly last?: string;
  readonly pastEnd?: string | number;
}

/** The right `rest.paging`, as the API's documentation gives it. */
export function pagingOf(dialect: Dialect): Paging {
  const { paging, first, flag, pastEnd } = dialect;
  const names = wordingOf(dialect);
  const way = {
    none: { type: 'none' },
    page: { type: 'page', parameter: names.page, first },
    offset: { type: 'offset', parameter: names.offset, first },
    cursor: { type: 'cursor', parameter: names.cursor, next: `/${names.next}` },
    link: { type: 'link', next: `/${names.link}` },
    header: { type: 'link' },
    key: { type: 'key', parameter: names.key },
  }[paging];
  return {
    ...way,
    ...(paging !== 'none' && { sizeParameter: names.size }),
    ...(flag !== 'none' && { [flag]: `/${names[flag]}` }),
    ...(pastEnd === '404' && { pastEnd: 404 }),
    ...(pastEnd === 'no-list' && { pastEnd }),
  };
}

/** What a user who has the API's documentation would write, once a message points at the setting. */
export function mendsOf(dialect: Dialect, written: { rest?: { lookup?: unknown } }): Mend[] {
  if (dialect.protocol !== 'rest') return [];
  const { count, nulls, deletedKey } = dialect;
  const lookup = written.rest?.lookup as object | undefined;
  const counter =
    count === 'header' ? { header: COUNT_HEADER } : { at: `/${wordingOf(dialect).count}` };
  return [
    {
      field: 'rest.paging',
      value: pagingOf(dialect),
      named: /rest\.paging|way of paging|`(paging|pastEnd|first|last|more)\b/,
    },
    ...(count === 'none' ? [] : [{ field: 'rest.count', value: counter, named: /rest\.count/ }]),
    ...(nulls === 'false' ? [{ field: 'nulls', value: [false], named: /`nulls\b/ }] : []),
    ...(lookup && deletedKey === 'archived'
      ? [
          {
            field: 'rest.lookup',
            value: { ...lookup, gone: '/retired' },
            named: /lookup\.gone|`gone\b/,
          },
        ]
      : []),
  ];
}
