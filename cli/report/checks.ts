import { counted } from '../../core/base/wording.js';
import type { CheckStatus } from '../../core/monitor/health/status.js';
import type { Report } from './gather.js';
import { type ReportCell, type Section, tableOf } from './layout.js';
import { timeIn, VERDICT_WORDS } from './words.js';

const COLUMNS = [
  ['Rule', ''],
  ['Result', ''],
  ['Last tested', 'short'],
] as const;

/** The settings' checks. The page calls them rules, since it calls a verify a check. */
export function checksSection({ status: { checks }, timeZone }: Report): Section | undefined {
  if (checks.length === 0) return undefined;
  const rows = checks.map(
    (one) => [one.check, resultOf(one), timeIn(timeZone, one.checkedAt)] as const,
  );
  return {
    id: 'rules',
    title: 'Business rules',
    paragraphs: ['Each rule is a query that must find no rows. It is tested after every run.'],
    tables: [tableOf(COLUMNS, rows)],
  };
}

function resultOf({ verdict, failingRows }: CheckStatus): ReportCell {
  if (verdict === null) return { text: 'Not tested yet' };
  const fault = failingRows ? `Broken by ${counted(failingRows, 'row')}` : 'Could not be tested';
  const text = `${VERDICT_WORDS[verdict].sign} ${verdict === 'ok' ? 'Holds' : fault}`;
  return { text, tone: verdict };
}
