import { type Assumption, type Bench, mustEqual } from '../bench/bench.js';
import { runSample, verifySample } from '../sample/run-sample.js';
import { mustHoldLimits } from './copy.js';

// The source of the widest table drops its first row, which the table's rule covers.

async function mustKeepFirstRow(bench: Bench): Promise<void> {
  await mustHoldLimits(bench);
  const rows = await bench.read(bench.named('limits'), ['id', '_archived_at']);
  const archived = rows.flatMap(([id, archivedAt]) => (archivedAt === null ? [] : id));
  mustEqual('The archived rows', archived, ['1']);
}

export const ABOUT_ARCHIVES: readonly Assumption[] = [
  {
    id: 'certificate',
    claim: '`verify --archive` certifies the rows that a rule covers.',
    needs: ['types'],
    async check(bench) {
      const { archive } = await verifySample(bench, 'limits', 'first', { certifiesArchive: true });
      mustEqual('The certificate', [archive?.isCertified, archive?.coveredRows], [true, 1]);
    },
  },
  {
    id: 'archive',
    claim: 'A row of the widest table keeps every value when it is archived.',
    needs: ['types'],
    async check(bench) {
      await runSample(bench, 'limits', 'sweep', 'swept');
      await mustKeepFirstRow(bench);
    },
  },
  {
    id: 'rebuild-archive',
    claim: '`rebuild` makes that archived row again, with its history.',
    needs: ['archive'],
    async check(bench) {
      await runSample(bench, 'limits', 'rebuild', 'wider');
      await mustKeepFirstRow(bench);
      const versions = await bench.read(bench.named('limits_history'), ['id', 'flat_day']);
      mustEqual('Its versions', versions.slice(0, 2).join(' '), '1,0001-01-01 1,0001-01-01');
    },
  },
];
