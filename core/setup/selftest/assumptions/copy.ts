import type { EntityOutcome } from '../../../base/outcome.js';
import { firstDeletedRows } from '../../../storage/reports/deleted-rows.js';
import { type Assumption, type Bench, mustEqual } from '../bench/bench.js';
import { LIMITS_SHOWN } from '../sample/limits.js';
import { runSample, verifySample } from '../sample/run-sample.js';

// The real pipeline copies a sample, which changes from one run to the next.

function mustCount({ reads }: EntityOutcome, inserted: number, updated: number, deleted: number) {
  const total = (kind: 'inserted' | 'updated' | 'deleted') =>
    reads.reduce((sum, read) => sum + read[kind], 0);
  const found = [total('inserted'), total('updated'), total('deleted')];
  mustEqual('The rows inserted, updated and deleted', found, [inserted, updated, deleted]);
}

async function auditedBy(bench: Bench, { view, reads }: EntityOutcome) {
  const readId = reads.find(({ deleted }) => deleted > 0)?.readId ?? '';
  const rows = await firstDeletedRows(bench.ports.objects, view, readId, 10);
  return rows.map(({ row }) => [row.id, row.posted, row.amount]);
}

export async function mustHoldLastBooks(bench: Bench): Promise<void> {
  mustEqual('The view', await bench.read(bench.named('books'), ['id', 'amount', 'approved']), [
    ['1', '150.00', null],
    ['3', '3.00', null],
    ['5', '1234567890123.45', 'true'],
  ]);
}

export async function mustHoldLimits(bench: Bench): Promise<void> {
  const names = LIMITS_SHOWN.map(([name]) => name);
  const rows = await bench.read(bench.named('limits'), ['id', ...names]);
  for (const [at, [name, expected]] of LIMITS_SHOWN.entries()) {
    const found = rows.map((row) => row[at + 1]);
    mustEqual(`The column ${name}`, found, expected);
  }
}

export const ABOUT_THE_COPY: readonly Assumption[] = [
  {
    id: 'widest-table',
    claim: 'A sync loads a table of the greatest width, and makes its view.',
    needs: ['bucket-extract', 'merge'],
    check: async (bench) => mustCount(await runSample(bench, 'limits', 'sync', 'first'), 3, 0, 0),
  },
  {
    id: 'types',
    claim: 'Every type keeps its lowest and highest values, and null.',
    needs: ['widest-table'],
    check: mustHoldLimits,
  },
  {
    id: 'verify-widest',
    claim: '`verify` finds that table exact.',
    needs: ['types'],
    async check(bench) {
      const { verdict, copyRows } = await verifySample(bench, 'limits', 'first');
      mustEqual('The verdict and the rows', [verdict, copyRows], ['exact', 3]);
    },
  },
  {
    id: 'first-load',
    claim: 'A sync loads a partitioned table with its history, a part of the keys at a time.',
    needs: ['bucket-extract', 'merge'],
    check: async (bench) => mustCount(await runSample(bench, 'books', 'sync', 'first'), 4, 0, 0),
  },
  {
    id: 'close',
    claim: 'A period can be closed.',
    needs: ['first-load'],
    async check(bench) {
      await runSample(bench, 'books', { close: '2020-01', force: true }, 'first');
      await bench.remember('closed at', () => bench.ports.clock.nowMs());
    },
  },
  {
    id: 'verify',
    claim: '`verify` finds the rows that differ from the source, and no others.',
    needs: ['first-load'],
    async check(bench) {
      const { copyRows, pending, extra, different, missing } = await verifySample(
        bench,
        'books',
        'swept',
      );
      const expected = { copyRows: 4, pending: 2, extra: 1, different: 1, missing: 0 };
      mustEqual('The findings', { copyRows, pending, extra, different, missing }, expected);
    },
  },
  {
    id: 'poll',
    claim: 'A poll finds the partitions of its rows, and merges them.',
    needs: ['first-load'],
    check: async (bench) => mustCount(await runSample(bench, 'books', 'sync', 'polled'), 1, 1, 0),
  },
  {
    id: 'sweep',
    claim:
      'A sweep of some days finds a delete and an unstamped edit, and time travel gives the audit.',
    needs: ['poll'],
    async check(bench) {
      const outcome = await runSample(
        bench,
        'books',
        { from: '2020-01-01', to: '2020-01-31' },
        'swept',
      );
      mustCount(outcome, 0, 1, 1);
      mustEqual('The unstamped edits', outcome.reads[0]?.unstampedColumns, { memo: 1 });
      const audited = await auditedBy(bench, outcome);
      mustEqual('The audit', audited, [['2', '2020-01-20 09:30:00.123456', '20.00']]);
    },
  },
  {
    id: 'new-shape',
    claim: 'Views, history and time travel follow a table whose columns change.',
    needs: ['columns', 'sweep'],
    async check(bench) {
      const audited = await auditedBy(bench, await runSample(bench, 'books', 'sweep', 'wider'));
      mustEqual('The audit', audited, [['4', '2020-02-15 09:30:00.123456', '0.40']]);
      await mustHoldLastBooks(bench);
    },
  },
];
