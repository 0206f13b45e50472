import { AthenaClient } from '@aws-sdk/client-athena';
import { describe, expect, it } from 'vitest';
import { Pause, SettingsError, StatementFailed } from '../../../core/base/errors.js';
import { queryAthena } from '../../../lambdas/adapters/athena-query.js';
import { AthenaStatements } from '../../../lambdas/adapters/athena-statements.js';
import { FakeClock } from '../../support/fake-clock.js';
import { scriptedAws } from './scripted-aws.js';

const MERGE = { sql: 'MERGE', token: 'a'.repeat(64) };
const [QUEUED, RUNNING, SUCCEEDED] = ['QUEUED', 'RUNNING', 'SUCCEEDED'].map((State) => ({ State }));
const failed = (StateChangeReason: string, Retryable = false) => ({
  State: 'FAILED',
  StateChangeReason,
  AthenaError: { Retryable },
});
const CONFLICT = failed('ICEBERG_COMMIT_ERROR: Failed to commit');
const THROTTLED = { __type: 'TooManyRequestsException', Message: 'Rate exceeded' };

/** Each new token starts the next query, whose polls give its statuses in turn and then the last. */
async function athenaRunning(...queries: object[][]) {
  const tokens: string[] = [];
  const refusals: object[] = [];
  const pages: object[] = [];
  const options = await scriptedAws(({ headers }, body) => {
    if (refusals.length > 0) return { status: 400, body: JSON.stringify(refusals.shift()) };
    if (`${headers['x-amz-target']}`.endsWith('Results'))
      return { body: JSON.stringify(pages.shift()) };
    const { ClientRequestToken: token, QueryExecutionId: id } = JSON.parse(body);
    if (token && !tokens.includes(token)) tokens.push(token);
    if (token) return { body: JSON.stringify({ QueryExecutionId: `${tokens.indexOf(token)}` }) };
    const statuses = queries[Math.min(id, queries.length - 1)];
    const Status = statuses.length > 1 ? statuses.shift() : statuses[0];
    return { body: JSON.stringify({ QueryExecution: { Status } }) };
  });
  const clock = new FakeClock();
  const home = { athena: new AthenaClient({ ...options, maxAttempts: 1 }), workGroup: 'w', clock };
  return {
    tokens,
    refusals,
    pages,
    run: (budgetMs = Infinity, statement = MERGE) =>
      new AthenaStatements({ ...home, deadlineMs: clock.nowMs() + budgetMs }, 'db').run(statement),
    query: (sql: string) => queryAthena({ ...home, viewsDatabase: 'db' }, sql),
  };
}

describe('a statement', () => {
  it('is waited for when it goes back to the queue', async () => {
    const { run, tokens } = await athenaRunning([QUEUED, RUNNING, QUEUED, RUNNING, SUCCEEDED]);
    expect(await run()).toBe('0');
    expect(tokens).toHaveLength(1);
  });

  it.each([CONFLICT, failed('INTERNAL_ERROR', true), failed('HIVE_CANNOT_OPEN_SPLIT: SlowDown')])(
    'is sent again under a new token after $StateChangeReason',
    async (status) => {
      const { run } = await athenaRunning([RUNNING, status], [SUCCEEDED]);
      expect(await run()).toBe('1');
    },
  );

  it.each([
    [failed('TYPE_MISMATCH: no'), 1, 'Athena query 0 failed: TYPE_MISMATCH: no'],
    [{ ...failed('By a user', true), State: 'CANCELLED' }, 1, 'was cancelled: By a user'],
    [CONFLICT, 5, 'failed on attempt 5: ICEBERG_COMMIT_ERROR'],
    [failed('ICEBERG_OPTIMIZE_MORE_RUNS_NEEDED'), 25, 'failed on attempt 25'],
  ])('fails for good, however often it is run (%#)', async (status, attempts, message) => {
    const { run, tokens } = await athenaRunning([status]);
    await expect(run()).rejects.toThrow(StatementFailed);
    await expect(run()).rejects.toThrow(message);
    expect(tokens).toHaveLength(attempts);
  });

  it('reaches the end of its chain through invocations that have no time to wait', async () => {
    const { run, tokens } = await athenaRunning(
      [RUNNING, CONFLICT],
      [RUNNING, CONFLICT],
      [RUNNING, SUCCEEDED],
    );
    for (const started of [1, 2, 3]) {
      await expect(run(0)).rejects.toThrow(Pause);
      expect(tokens).toHaveLength(started);
    }
    expect(await run(0)).toBe('2');
  });

  it('outwaits throttling, and pauses when it lasts', async () => {
    const { run, refusals, tokens } = await athenaRunning([SUCCEEDED]);
    refusals.push(...Array(11).fill(THROTTLED));
    await expect(run()).rejects.toThrow(Pause);
    expect(await run()).toBe('0');
    expect(tokens).toHaveLength(1);
  });

  it.each([
    ['InvalidRequestException', "line 1:1: mismatched input 'x'", true],
    ['InvalidRequestException', "line 1:9: mismatched input 'workgroup'", true],
    ['InvalidRequestException', 'Idempotent parameters do not match', false],
    ['InvalidRequestException', 'WorkGroup w is disabled', false],
    ['AccessDeniedException', 'Not authorized', false],
  ])('has definitely failed after %s "%s": %s', async (__type, Message, isDefinite) => {
    const { run, refusals } = await athenaRunning([SUCCEEDED]);
    refusals.push({ __type, Message });
    const error = await run().catch((reason) => reason);
    expect(error.message).toContain(Message);
    expect(error instanceof StatementFailed).toBe(isDefinite);
  });

  it("is refused unsent past Athena's size limit", async () => {
    const { run, tokens } = await athenaRunning([SUCCEEDED]);
    await expect(run(0, { ...MERGE, sql: 'é'.repeat(131_073) })).rejects.toThrow(/262146 bytes/);
    expect(tokens).toEqual([]);
  });
});

describe("a person's query", () => {
  const page = (values: string[], NextToken?: string) => ({
    ResultSet: {
      Rows: values.map((VarCharValue) => ({ Data: [{ VarCharValue }] })),
      ResultSetMetadata: { ColumnInfo: [{ Name: 'a', Type: 'varchar' }] },
    },
    NextToken,
  });

  it('loses the header, but no row that looks like it', async () => {
    const { query, pages } = await athenaRunning([SUCCEEDED]);
    pages.push(page(['a', 'a'], 'more'), page(['a', 'b']), page(['orders']));
    expect((await query('/* c */ (select a from t)')).rows).toEqual([['a'], ['a'], ['b']]);
    expect((await query('SHOW TABLES')).rows).toEqual([['orders']]);
  });

  it.each([
    'DELETE FROM t',
    '-- select\nDROP TABLE t',
    'EXPLAIN ANALYZE DELETE FROM t',
    'explain  analyze delete from t',
    '',
  ])('may not be %j', async (sql) => {
    const { query, tokens } = await athenaRunning([SUCCEEDED]);
    await expect(query(sql)).rejects.toThrow(SettingsError);
    expect(tokens).toEqual([]);
  });
});
