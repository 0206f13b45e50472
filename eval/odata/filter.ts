import { readLiteral } from './literals.js';
import { BadQuery, type Subject } from './subject.js';

/** By the sign of a cell's order against the literal. */
export const HOLDS = {
  eq: (order: number) => order === 0,
  ne: (order: number) => order !== 0,
  gt: (order: number) => order > 0,
  ge: (order: number) => order >= 0,
  lt: (order: number) => order < 0,
  le: (order: number) => order <= 0,
};

export interface Comparison {
  readonly column: string;
  readonly operator: keyof typeof HOLDS;
  readonly value: string | null;
}

export type Filter = Comparison | { operator: 'and' | 'or' | 'not'; terms: Filter[] };

const MAX_DEPTH = 50;
export const TOKEN = /[\p{L}\p{N}_.]*'(?:[^']|'')*'|[(),=']|[^\s(),=']+/gu;

const isOperator = (word: string): word is Comparison['operator'] => Object.hasOwn(HOLDS, word);

/** `$filter` as far as extractors use it: comparisons with a literal, `in`, `not`, `and`, `or`. */
export function parseFilter(text: string, subject: Subject): Filter {
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  const skips = (token: string) => tokens[at] === token && ++at > 0;
  const expect = (token: string) => {
    if (!skips(token)) throw new BadQuery(`$filter lacks a '${token}'.`);
  };
  const take = () => {
    const token = tokens[at++];
    if (token === undefined) throw new BadQuery('$filter ends too soon.');
    return token;
  };
  const joined = (operator: 'and' | 'or', term: () => Filter, separator: string = operator) => {
    const first = term();
    const terms = [first];
    while (skips(separator)) terms.push(term());
    return terms.length === 1 ? first : { operator, terms };
  };
  const bracketed = (inner: () => Filter) => {
    expect('(');
    const filter = inner();
    expect(')');
    return filter;
  };
  const comparison = (column: string, operator: string): Comparison => {
    if (!isOperator(operator)) throw new BadQuery(`'${operator}' is not a supported operator.`);
    return { column, operator, value: readLiteral(take(), column, subject) };
  };
  const either = (depth: number) => joined('or', () => joined('and', () => single(depth)));
  const single = (depth: number): Filter => {
    if (depth > MAX_DEPTH) throw new BadQuery(`$filter nests deeper than ${MAX_DEPTH} levels.`);
    if (skips('not')) return { operator: 'not', terms: [single(depth + 1)] };
    if (tokens[at] === '(') return bracketed(() => either(depth + 1));
    const column = take();
    if (!subject.allowsIn || !skips('in')) return comparison(column, take());
    return bracketed(() => joined('or', () => comparison(column, 'eq'), ','));
  };
  const filter = either(0);
  if (at < tokens.length) throw new BadQuery(`$filter goes on after its end, at '${take()}'.`);
  return filter;
}

export function comparisons(filter: Filter | undefined): Comparison[] {
  if (!filter) return [];
  return 'terms' in filter ? filter.terms.flatMap(comparisons) : [filter];
}

type Test<Row> = (row: Row) => boolean;

export function testOf<Row>(filter: Filter, testOfOne: (one: Comparison) => Test<Row>): Test<Row> {
  if (!('terms' in filter)) return testOfOne(filter);
  const tests = filter.terms.map((term) => testOf(term, testOfOne));
  if (filter.operator === 'and') return tests.reduce((a, b) => (row) => a(row) && b(row));
  const any = tests.reduce((a, b) => (row) => a(row) || b(row));
  return filter.operator === 'or' ? any : (row) => !any(row);
}
