import { type Filter, parseFilter } from './filter.js';
import { BadQuery, type Subject } from './subject.js';

export interface QueryOptions {
  readonly filter?: Filter;
  readonly orderBy: readonly { column: string; sign: number }[];
  readonly select?: readonly string[];
  readonly top: number;
  readonly skip: number;
}

export const COUNT_OPTION = { v4: '$count', v2: '$inlinecount' };
const ROW_OPTIONS = ['$filter', '$orderby', '$select', '$top', '$skip', '$skiptoken'];

function wholeNumber(options: URLSearchParams, name: string): number | undefined {
  const text = options.get(name);
  if (text === null) return undefined;
  if (!/^\d+$/.test(text)) throw new BadQuery(`${name} must be a whole number, not '${text}'.`);
  return Number(text);
}

export function parseOptions(
  options: URLSearchParams,
  subject: Subject,
  defaultOrder?: string,
): QueryOptions {
  const supported = [...ROW_OPTIONS, COUNT_OPTION[subject.version], '$format'];
  for (const name of options.keys()) {
    if (name.startsWith('$') && !supported.includes(name)) {
      throw new BadQuery(`${name} is not supported. Use ${supported.join(', ')}.`);
    }
  }
  const known = (column: string) => subject.typeOf(column) && column;
  const filter = options.get('$filter');
  return {
    filter: filter === null ? undefined : parseFilter(filter, subject),
    orderBy: ((options.get('$orderby') ?? defaultOrder)?.split(',') ?? []).map((term) => {
      const [, name = '', direction] = /^(.*?)(?:\s+(asc|desc))?$/s.exec(term.trim()) ?? [];
      return { column: known(name), sign: direction === 'desc' ? -1 : 1 };
    }),
    select: options
      .get('$select')
      ?.split(',')
      .map((name) => known(name.trim())),
    top: wholeNumber(options, '$top') ?? Infinity,
    skip: wholeNumber(options, '$skip') ?? 0,
  };
}
