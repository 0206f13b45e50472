import { TruecopyError } from '../base/errors.js';
import type { TextRow } from '../base/ports.js';
import { counted } from '../base/wording.js';
import type { Period } from '../settings/calendar.js';
import type { Close, GroupTotal } from '../storage/closes.js';
import { withClose } from '../storage/state/table-transitions.js';
import { textLiteral } from '../warehouse/sql/dialect.js';
import { financeValues } from '../warehouse/views/history-views.js';
import type { ViewSubject } from '../warehouse/views/view-subject.js';
import { boundsOf, objectionsToBounds } from './bounds.js';
import { checksumOfSum, exactAmount } from './restatement.js';

/** They are all in one commit record, which a run holds in memory. */
const MAX_GROUPS = 100_000;

/** Fills a file of sql/, and runs it. */
export type AskCopy = (name: string, values: object) => Promise<TextRow[]>;

export interface DraftClose {
  readonly close: Close;
  readonly rowsInNoPeriod: number;
  /** To its bounds. */
  readonly objections: readonly string[];
  /** What it leaves unreported, which its totals cannot show. */
  readonly looseEnds: readonly string[];
}

/** What closing the period now would lock. It costs one query, and writes nothing. */
export async function draftClose(
  subject: ViewSubject,
  { period, next, nowMs }: { period: Period; next: Period; nowMs: number },
  ask: AskCopy,
): Promise<DraftClose> {
  const bounded: Close = {
    ...boundsOf(subject, period, next),
    closedAtMs: nowMs,
    cutMs: subject.table.loadedAtMs,
    rows: 0,
    overruled: [],
  };
  const values = financeValues({ ...subject, table: withClose(subject.table, bounded) });
  const closing = textLiteral(period.name);
  const found = await ask('finance/totals', { ...values, closing, maxRows: MAX_GROUPS + 2 });
  const groupBy = values.groups.map(({ source }) => source);
  const amounts = values.amounts.map(({ source }) => source);
  const groups = found
    .filter((row) => row._period !== null)
    .map((row) => groupTotalIn(row, values))
    .map((total) => [JSON.stringify(total.group), total] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, total]) => total);
  if (groups.length > MAX_GROUPS) {
    const message = `${period.name} was not closed. By ${groupBy.join(', ')} it has over ${counted(MAX_GROUPS, 'group')}, and a close records each. Name fewer properties under \`periods.groupBy\`.`;
    throw new TruecopyError('close-refused', message);
  }
  const checksumOfAmount = (amount: string) =>
    checksumOfSum(groups.reduce((sum, { totals }) => sum + exactAmount(totals[amount]), 0n));
  const close: Close = {
    ...bounded,
    rows: groups.reduce((sum, { rows }) => sum + rows, 0),
    groupBy,
    amounts,
    groups,
    checksums: Object.fromEntries(amounts.map((amount) => [amount, checksumOfAmount(amount)])),
  };
  const rowsInNoPeriod = Number(found.find((row) => row._period === null)?._rows ?? 0);
  return {
    close,
    rowsInNoPeriod,
    objections: objectionsToBounds(subject, close),
    looseEnds: looseEnds(subject, close, rowsInNoPeriod),
  };
}

function groupTotalIn(row: TextRow, { groups, amounts }: ReturnType<typeof financeValues>) {
  return {
    group: Object.fromEntries(groups.map(({ source, name }) => [source, row[name] ?? null])),
    rows: Number(row._rows),
    totals: Object.fromEntries(amounts.map(({ source, name }) => [source, row[name] as string])),
  } satisfies GroupTotal;
}

function looseEnds({ table, entity }: ViewSubject, close: Close, rowsInNoPeriod: number): string[] {
  const notices: string[] = [];
  const { closes = [] } = table;
  const earlier = closes.filter(({ endsMs }) => endsMs <= close.startsMs);
  const [last] = earlier.sort((a, b) => b.endsMs - a.endsMs);
  if (last && last.endsMs < close.startsMs && last.nextPeriod !== close.period) {
    notices.push(`${last.nextPeriod} is earlier than ${close.period}, and is still open.`);
  }
  if (rowsInNoPeriod > 0) {
    notices.push(
      `No period holds ${counted(rowsInNoPeriod, 'row')}, whose ${close.date} is empty or outside the calendar. See ${entity.view}_current where _period is null.`,
    );
  }
  return notices;
}
