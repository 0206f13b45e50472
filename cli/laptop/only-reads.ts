import type { DuckDBConnection } from '@duckdb/node-api';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { duckSql } from './duck-sql.js';

// A database that is open read-only still lets SQL write other files, by COPY, EXPORT, ATTACH and
// their like. None of those can stand in a subquery, so DuckDB is asked to plan the text as one.

/** These run SQL or code of their own, which no plan shows. */
const UNSEEN_WORK = /^(json_execute_serialized_sql|\w+_external_resource(_type)?)$/i;
const NO_SUBQUERY = /^Parser Error|must be at the top level/;

interface Token {
  readonly startByte: number;
  readonly word: string;
  readonly isEnd: boolean;
}

interface PlanStep {
  readonly name: string;
  readonly children: readonly PlanStep[];
}

class NotAQuery extends SettingsError {
  constructor() {
    super(
      'SQL on the copy only reads: write one query, such as SELECT, SHOW or DESCRIBE. The copy changes through `sync` and `rebuild` alone. To get a file, redirect the output of `query --format csv`.',
    );
  }
}

/** Rejects unless `sql` is one query that writes nothing. Resolves to the names of its plan's steps. */
export async function planReading(connection: DuckDBConnection, sql: string): Promise<string[]> {
  const tokens = await tokensOf(connection, sql);
  const words = tokens.filter(({ isEnd }) => !isEnd).map(({ word }) => word);
  // DuckDB stops at a NUL, and would check less than the whole.
  if (words.length === 0 || sql.includes('\0')) throw new NotAQuery();
  if ((await connection.extractStatements(sql).catch(asWritten)).count !== 1) throw new NotAQuery();
  if (mayWriteWhilePlanned(words)) throw new NotAQuery();

  const [first, ...rest] = tokens.slice(explainLength(words));
  const end = rest.find(({ isEnd }) => isEnd);
  const query = Buffer.from(sql).subarray(first?.startByte, end?.startByte);
  const plans = await connection
    .runAndReadAll(duckSql('user/plan', { query: query.toString() }))
    .catch((error) => Promise.reject(NO_SUBQUERY.test(messageOf(error)) ? new NotAQuery() : error));
  const steps = plans.getRows().flatMap(([, plan]) => namesIn(JSON.parse(String(plan))));
  if (steps.some((name) => UNSEEN_WORK.test(name))) throw new NotAQuery();
  return steps;
}

function asWritten(cause: unknown): never {
  throw new Error(messageOf(cause).replace('Failed to extract statements: ', ''), { cause });
}

async function tokensOf(connection: DuckDBConnection, sql: string): Promise<Token[]> {
  const text = textLiteral(sql.replaceAll('\0', ''));
  const found = await connection.runAndReadAll(duckSql('user/tokens', { text }));
  return found.getRows().map(([start, type, word]) => ({
    startByte: Number(start),
    word: String(word).toLowerCase(),
    isEnd: type === 'TERMINATOR',
  }));
}

/** How many of the words are an EXPLAIN with its options. */
function explainLength(words: readonly string[]): number {
  const [first, second = '', third = ''] = words;
  if (first !== 'explain') return 0;
  if (second === '(' && /^(analy[sz]e|format)$/.test(third)) return words.indexOf(')') + 1;
  return /^analy[sz]e$/.test(second) ? 2 : 1;
}

/** To learn a PIVOT's columns, DuckDB runs a part of the query before there is any plan to see. */
function mayWriteWhilePlanned(words: readonly string[]): boolean {
  if (!words.some((word) => word.startsWith('pivot'))) return false;
  return words.some((word, at) => {
    const name = word.replaceAll('"', '');
    if (word === 'copy') return words[at - 1] === '(' && words[at + 1] !== '.';
    return words[at + 1] === '(' && (name === 'query' || UNSEEN_WORK.test(name) || /\\/.test(name));
  });
}

function namesIn(steps: readonly PlanStep[]): string[] {
  return steps.flatMap(({ name, children }) => [name.trim(), ...namesIn(children)]);
}
