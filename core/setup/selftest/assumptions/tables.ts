import { countStaged } from '../../../pipeline/2-plan/preflight.js';
import { createTable, reshapeTable } from '../../../pipeline/table.js';
import { statement } from '../../../warehouse/sql/render.js';
import { type Assumption, type Bench, mustEqual } from '../bench/bench.js';
import {
  FIRST_PLAIN_ROWS,
  mergePlain,
  NARROW_PLAIN,
  PLAIN_TABLE,
  readPlain,
  stagePlain,
  WIDE_PLAIN,
} from '../sample/plain-table.js';
import { scratchContext } from '../sample/scratch-context.js';

/** More than one page of Athena's API. */
const LONG_RESULT_ROWS = 1500;

async function mustHoldSecondMerge(bench: Bench): Promise<void> {
  mustEqual('The rows', await readPlain(bench, 'id', 'amount', '_run_id'), [
    ['1', '1.50', 'second'],
    ['3', '3.00', 'first'],
    ['4', '4.00', 'second'],
  ]);
}

async function mustHaveColumns(bench: Bench, expected: Record<string, string>): Promise<void> {
  const columns = await bench.engine().columns(bench.named(PLAIN_TABLE));
  const found = Object.keys(expected).map((name) => [name, columns?.get(name)]);
  mustEqual('The columns in Glue', Object.fromEntries(found), expected);
}

export const ABOUT_TABLES: readonly Assumption[] = [
  {
    id: 'staged',
    claim: 'Athena sees the staged files of a batch, and of no other.',
    needs: ['bucket-curate'],
    fix: 'The table `staged` in Glue is not as the storage stack made it. Undo any change to it.',
    async check(bench) {
      const context = await scratchContext(bench, PLAIN_TABLE);
      await bench.remember('staged for counting', async () => {
        await stagePlain(bench, 'counted', FIRST_PLAIN_ROWS);
        await stagePlain(bench, 'counted-not', [['4']]);
        return true;
      });
      mustEqual('The staged rows', await countStaged(context, 'counted'), 3);
    },
  },
  {
    id: 'create-table',
    claim: 'CREATE TABLE makes an Iceberg table, and Glue tells its columns.',
    async check(bench) {
      await createTable(
        await scratchContext(bench, PLAIN_TABLE),
        bench.named(PLAIN_TABLE),
        NARROW_PLAIN,
      );
      await mustHaveColumns(bench, { id: 'int', moment: 'timestamp', amount: 'decimal(5,2)' });
    },
  },
  {
    id: 'merge',
    claim: 'MERGE inserts, updates only what differs, and deletes only what is marked.',
    needs: ['staged', 'create-table'],
    async check(bench) {
      await mergePlain(bench, 'first', FIRST_PLAIN_ROWS);
      await mergePlain(bench, 'second', [['1', '1.50'], ['2'], ['4', '4.00'], ['5']]);
      await mustHoldSecondMerge(bench);
    },
  },
  {
    id: 'idle-merge',
    claim: 'A MERGE of rows that the table already holds changes nothing.',
    needs: ['merge'],
    async check(bench) {
      await mergePlain(bench, 'idle', [['1', '1.50'], ['2'], ['3', '3.00']]);
      await mustHoldSecondMerge(bench);
    },
  },
  {
    id: 'repeated-token',
    claim: 'A statement that is sent again with its token does not run again.',
    needs: ['idle-merge'],
    async check(bench) {
      await mergePlain(bench, 'first', FIRST_PLAIN_ROWS);
      await mustHoldSecondMerge(bench);
    },
  },
  {
    id: 'columns',
    claim: 'Columns can be added and widened, and keep their values.',
    needs: ['merge'],
    async check(bench) {
      await reshapeTable(
        await scratchContext(bench, PLAIN_TABLE),
        bench.named(PLAIN_TABLE),
        WIDE_PLAIN,
      );
      await mustHaveColumns(bench, { id: 'bigint', amount: 'decimal(18,2)', more: 'date' });
      await mergePlain(
        bench,
        'wide',
        [['9876543210', '1234567890123456.78', '2020-01-02']],
        WIDE_PLAIN,
      );
      mustEqual('The rows', await readPlain(bench, 'id', 'amount', 'more'), [
        ['1', '1.50', null],
        ['3', '3.00', null],
        ['4', '4.00', null],
        ['9876543210', '1234567890123456.78', '2020-01-02'],
      ]);
    },
  },
  {
    id: 'long-result',
    claim:
      'A long result can be read from its file, also from its middle, with null and empty text apart.',
    async check(bench) {
      const engine = bench.engine();
      const values = { rows: LONG_RESULT_ROWS };
      const query = statement(engine, 'selftest/long-result', values, bench.runId);
      const bookmark = {};
      const rows: unknown[][] = [];
      for (const upTo of [LONG_RESULT_ROWS / 2, Infinity]) {
        for await (const row of engine.query(query, bookmark))
          if (rows.push(Object.values(row)) === upTo) break;
      }
      mustEqual('The rows', rows.length, LONG_RESULT_ROWS);
      mustEqual('The last row', rows.at(-1), [`${LONG_RESULT_ROWS}`, null, '', 'a "b",\\\nc']);
    },
  },
];
