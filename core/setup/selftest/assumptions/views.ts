import { timestampText } from '../../../base/clock.js';
import type { CopyReader } from '../../../monitor/health/leaving/by-keys.js';
import { evidenceOfLeaving } from '../../../monitor/health/leaving/evidence.js';
import { takeFromCopy } from '../../../periods/evidence/closed-copy.js';
import { unclosedValues } from '../../../periods/unclosed.js';
import { countLoads } from '../../../pipeline/table.js';
import { findEntity } from '../../../settings/parse.js';
import type { Close } from '../../../storage/closes.js';
import { decompress, textOf } from '../../../storage/documents.js';
import {
  AUDIT_PREFIX,
  layout,
  PIPELINE_RESULTS_PREFIX,
  RUNS_PREFIX,
  STATES_PREFIX,
} from '../../../storage/layout.js';
import type { Table } from '../../../storage/state/table.js';
import { queryAthenaAsOf } from '../../../warehouse/as-of/as-of-athena.js';
import { SPELLINGS, textLiteral } from '../../../warehouse/sql/dialect.js';
import { renderSql, rowsOf, tokenFor } from '../../../warehouse/sql/render.js';
import { HEALTH_VIEWS, selectOf } from '../../../warehouse/views/health-views.js';
import { extraViews, financeValues } from '../../../warehouse/views/history-views.js';
import { type Assumption, type Bench, mustEqual } from '../bench/bench.js';
import { runSample } from '../sample/run-sample.js';
import { scratchContext } from '../sample/scratch-context.js';
import { SAMPLE_COMPANY, sampleSettings } from '../sample/source.js';
import { mustHoldLastBooks } from './copy.js';

async function mustHoldHistory(bench: Bench): Promise<void> {
  const columns = ['id', 'amount', '_was_deleted', '_business_date'];
  mustEqual('The history', await bench.read(bench.named('books_history'), columns), [
    ['1', '100.00', 'false', '2020-01-10'],
    ['1', '150.00', 'false', '2020-01-10'],
    ['2', '20.00', 'true', '2020-01-20'],
    ['3', '3.00', 'false', '2020-01-30'],
    ['3', '3.00', 'false', '2020-01-30'],
    ['4', '0.40', 'true', '2020-02-15'],
    ['5', '1234567890123.45', 'false', '2020-02-20'],
    ['5', '5.00', 'false', '2020-02-20'],
  ]);
}

async function readHealthViews(bench: Bench): Promise<void> {
  for (const { name: view } of HEALTH_VIEWS) await bench.ask('selftest/any-row', { view });
}

function readerOn(bench: Bench): CopyReader {
  const target = bench.engine();
  return {
    target,
    query: (sql) => rowsOf(target, { sql, token: tokenFor(bench.nextSeed() + sql) }),
  };
}

async function rowsOfSql(bench: Bench, sql: string) {
  return { rows: (await readerOn(bench).query(sql)).map((row) => Object.values(row)) };
}

async function textAt({ ports }: Bench, key: string): Promise<string> {
  const bytes = (await ports.objects.get(key)) ?? Buffer.alloc(0);
  return textOf(key.endsWith('.gz') ? await decompress(bytes) : bytes);
}

/** The partials that name the tables under the health views, and the folders that those read. */
const LINE_FOLDERS = {
  'run-lines': RUNS_PREFIX,
  'audit-lines': AUDIT_PREFIX,
  'state-lines': STATES_PREFIX,
};

/** A health view's own SELECT, over the lines that the sample's runs stored and the stack cannot see. */
async function healthOfSample(bench: Bench, name: string, shown: string) {
  const { objects } = bench.ports;
  const view = HEALTH_VIEWS.find((each) => each.name === name);
  let select = view ? selectOf(view, bench.engine()) : '';
  for (const [partial, prefix] of Object.entries(LINE_FOLDERS)) {
    const table = renderSql(bench.engine(), partial, {});
    if (!select.includes(table)) continue;
    const lines: string[] = [];
    for (const key of await objects.list(prefix)) {
      const text = key.includes(bench.named('books')) ? await textAt(bench, key) : '';
      // One space of a line's padding shows as much as all of it.
      const stored = text.split('\n').filter((line) => line.trim());
      lines.push(...stored.map((line) => textLiteral(line.replace(/ +$/, ' '))));
    }
    select = select.replace(table, () => renderSql(bench.engine(), 'selftest/lines', { lines }));
  }
  const at = Object.keys(view?.columns ?? {}).indexOf(shown);
  return (await rowsOfSql(bench, select)).rows.map((row) => row[at]).sort();
}

export const ABOUT_VIEWS: readonly Assumption[] = [
  {
    id: 'history',
    claim: 'The history views show every version of a row, and which rows were deleted.',
    needs: ['new-shape'],
    async check(bench) {
      await mustHoldHistory(bench);
      const rows = await bench.read(bench.named('books_all'), ['id', 'is_active']);
      mustEqual('The marked rows', rows.join(' '), '1,true 2,false 3,true 4,false 5,true');
    },
  },
  {
    id: 'as-of',
    claim: '`query --as-of` shows a view as it stood.',
    needs: ['close', 'new-shape'],
    async check(bench) {
      const past = {
        settings: sampleSettings(bench.progress, 'wider'),
        ports: bench.ports,
        asOfMs: await bench.remember('closed at', () => 0),
      };
      const sql = renderSql(bench.engine(), 'selftest/past', { view: bench.named('books') });
      const { rows } = await queryAthenaAsOf(sql, past, bench.engine(), (whole) =>
        rowsOfSql(bench, whole),
      );
      mustEqual('The total, and the runs of the sample in _runs', rows, [['123.40', '0']]);
    },
  },
  {
    id: 'finance',
    claim: 'The finance views keep a closed period as reported, and show its adjustments.',
    needs: ['close', 'new-shape'],
    async check(bench) {
      const read = async (view: string, ...columns: string[]) =>
        (await bench.read(bench.named(`books_${view}`), columns)).join(' ');
      mustEqual('Reported', await read('reported', 'id', 'amount'), '1,100.00 2,20.00 3,3.00');
      mustEqual('Adjustments', await read('adjustments', 'id', 'amount'), '1,50.00 2,-20.00');
      mustEqual('Current', await read('current', 'id', '_period'), '1,2020-01 3,2020-01 5,2020-02');
      const periods = await bench.ask('health/closed-periods', { view: bench.named('books') });
      const totals = periods.map((row) => row.slice(0, 6).join());
      mustEqual('Periods', totals, ['2020-01,north,123.00,30.00,70.00,153.00']);
    },
  },
  {
    id: 'evidence',
    claim: '`evidence` can list the reported rows, the adjustments and the deletes of a period.',
    needs: ['finance'],
    async check(bench) {
      const { state, settings } = await scratchContext(bench, 'books');
      const [close] = state.table?.closes ?? [];
      const closer = { entity: findEntity(settings, 'books'), state, close: close as Close };
      const { queries } = await takeFromCopy(closer, settings, bench.ports, bench.engine());
      const idsOf = async (sql: string) => (await readerOn(bench).query(sql)).map(({ id }) => id);
      mustEqual('Reported', await idsOf(queries.reported), ['1', '2', '3']);
      mustEqual('Adjustments', await idsOf(queries.adjustments), ['1', '2']);
      mustEqual('Deletes', await idsOf(queries.deletes), ['2']);
    },
  },
  {
    id: 'unclosed',
    claim: 'Changes to a period that was never closed can be added up.',
    needs: ['new-shape'],
    async check(bench) {
      const { state, settings } = await scratchContext(bench, 'books');
      const table = { ...(state.table as Table), closes: [] };
      const entity = findEntity(settings, 'books');
      const subject = { target: bench.engine(), table, entity, calendar: settings.calendar };
      const values = financeValues(subject);
      const rows = await bench.ask('finance/unclosed-changes', {
        ...values,
        ...unclosedValues(subject, values.shown),
        judgedUpTo: timestampText(0),
      });
      const january = rows.find(([period]) => period === '2020-01')?.slice(2, 6);
      mustEqual('The changes', january, ['123.00', '123.00', '30.00', '70.00']);
    },
  },
  {
    id: 'former-copies',
    claim: "A closed period's view can reach back into a copy that had another key.",
    needs: ['finance'],
    async check(bench) {
      const { state, settings } = await scratchContext(bench, 'books');
      const own = state.table as Table;
      // The former copy ended before any row came, so it must add none.
      const schema = { ...own.schema, key: ['id'] };
      const table = { ...own, formers: [{ view: 'former', table: own.name, schema, untilMs: 0 }] };
      const entity = findEntity(settings, 'books');
      const { views } = extraViews({
        target: bench.engine(),
        table,
        entity,
        calendar: settings.calendar,
      });
      const { select } = views.find(({ view }) => view.endsWith('_reported')) ?? {};
      const view = bench.named('with_former');
      await bench.execute('history/create-view', { view, select });
      mustEqual('Reported', (await bench.read(view, ['id'])).flat(), ['1', '2', '3']);
    },
  },
  {
    id: 'questions',
    claim: 'The queries of checks, of recovery, and of changed settings give the right answers.',
    needs: ['new-shape'],
    async check(bench) {
      const [engine, view] = [bench.engine(), bench.named('books')];
      const context = await scratchContext(bench, 'books');
      const table = context.state.table?.name ?? '';
      mustEqual('The rows', (await countLoads(context, table, 0)).rowsLater, 3);

      const companyOfRow = SPELLINGS[engine.dialect].keyPart('t."_key"', 0);
      const listed = textLiteral(`not ${SAMPLE_COMPANY}`);
      const keys = await bench.ask('unlisted-keys', { table, companyOfRow, listed, maxRows: 1 });
      mustEqual('The first key of an unlisted company', keys, [['["north","1"]']]);

      const times = { view, name: 'posted' };
      const spans = { from: timestampText(0), before: '2020-02-01 00:00:00.000000' };
      const between = await bench.ask('finance/count-between', { ...times, spans });
      mustEqual('The times in January', between, [['2']]);
      const usual = await bench.ask('finance/usual-minutes', times);
      mustEqual('The usual time of day', usual, [['-1', '3', '3']]);

      const check = renderSql(engine, 'selftest/any-row', { view });
      const found = await bench.ask('finance/check', { check, sampleRows: 1 });
      mustEqual('The rows that a check returns', found.length, 1);

      mustEqual('The hashes', (await bench.ask('files/keys-and-hashes', { table })).length, 3);
      mustEqual('The count for an export', await bench.ask('files/count-rows', { view }), [['3']]);
      mustEqual('The rows of an export', (await bench.ask('files/all-rows', { view })).length, 3);
    },
  },
  {
    id: 'leaving',
    claim: '`approve` can add up and show the rows that would leave.',
    needs: ['new-shape'],
    async check(bench) {
      const { state, settings } = await scratchContext(bench, 'books');
      const own = { entity: findEntity(settings, 'books'), table: state.table as Table };
      const subject = { own, kinship: undefined, calendar: settings.calendar };
      const keys = ['1', '3'].map((id) => [SAMPLE_COMPANY, id]);
      const evidence = await evidenceOfLeaving(subject, keys, readerOn(bench));
      if ('failure' in evidence) throw new Error(evidence.failure);
      const totals = evidence.totals.map(({ period, rows, amounts }) => [period, rows, ...amounts]);
      mustEqual('The totals', totals, [['2020-01', 2, '153.00']]);
      mustEqual('The rows that are shown', evidence.sample.rows.length, 2);
    },
  },
  {
    id: 'unload',
    claim: "A view's load times can be copied into a Parquet file.",
    needs: ['first-load'],
    async check(bench) {
      const { objects } = bench.station.ports;
      const folder = `${PIPELINE_RESULTS_PREFIX}${bench.named('unloaded')}/`;
      const values = { view: bench.named('books'), location: textLiteral(objects.locate(folder)) };
      await bench.execute('selftest/unload', values);
    },
  },
  {
    id: 'health-views',
    claim: "Athena can read the stack's health views.",
    async check(bench) {
      await readHealthViews(bench);
      const values = { catalog: 'awsdatacatalog', view: bench.named('books') };
      mustEqual(
        "The sample's last read, as dbt asks",
        await bench.ask('health/last-read', values),
        [[null]],
      );
    },
  },
  {
    id: 'health-values',
    claim: 'The health views make the right values of what runs store.',
    needs: ['new-shape'],
    async check(bench) {
      const expectations = [
        ['_runs', 'live_rows', ['3', '4', '4', '4', '5']],
        ['_reads', 'deleted', ['0', '0', '1', '1']],
        ['_deleted_rows', 'row_key', ['["north","2"]', '["north","4"]']],
        ['_unstamped_columns', 'column_name', ['memo']],
        ['_freshness', 'verdict', ['ok']],
      ] as const;
      for (const [view, column, expected] of expectations) {
        mustEqual(`${column} in ${view}`, await healthOfSample(bench, view, column), expected);
      }
    },
  },
  {
    id: 'rebuild',
    claim: '`rebuild` makes the same table, history and audit from raw.',
    needs: ['history'],
    async check(bench) {
      const { objects } = bench.ports;
      const audit = await bench.remember('the spoilt audit', async () => {
        const [key = ''] = await objects.list(layout.audits(bench.named('books')));
        return { key, text: await textAt(bench, key) };
      });
      await bench.remember('it is spoilt', () =>
        objects.put(audit.key, Buffer.from('spoilt')).then(() => true),
      );
      await runSample(bench, 'books', 'rebuild', 'wider');
      mustEqual('The audit', await textAt(bench, audit.key), audit.text);
      await mustHoldLastBooks(bench);
      await mustHoldHistory(bench);
    },
  },
  {
    id: 'analysts',
    claim: "The analysts' rights reach the ordinary, history, finance and health views.",
    needs: ['history', 'finance', 'health-views'],
    unless: ({ checks }) =>
      Object.keys(checks).length === 0 &&
      'No deployed role has these rights, since the settings have no checks.',
    async check(bench) {
      bench.as('begin');
      await mustHoldLastBooks(bench);
      await mustHoldHistory(bench);
      const reported = await bench.read(bench.named('books_reported'), ['id']);
      mustEqual('Reported', reported.flat(), ['1', '2', '3']);
      await readHealthViews(bench);
    },
  },
];
