import { closedPeriodsOf, type PeriodTotal } from '../../../core/monitor/health/closed-periods.js';
import { keepTheHeads } from '../../../core/monitor/health/heads.js';
import { type OrderSummary, whoAndWhy } from '../../../core/monitor/health/orders.js';
import { textRowsOf } from '../../output/results.js';
import { formatTable, printable, printableLines } from '../../output/text.js';
import type { CloseStanding, Closing } from './standing.js';

/** What `close --json` prints for one entity. */
export interface CloseResult extends OrderSummary {
  readonly entity: string;
  readonly view: string;
  readonly closedAt: string | null;
  readonly runId: string | null;
  readonly rows: number | null;
  /** Only a dry run counts them. */
  readonly rowsInNoPeriod?: number;
  readonly totals: readonly PeriodTotal[];
  readonly objections: readonly string[];
  readonly overruled: readonly string[];
  /** The close's record or a later one. Null where the period is open, or every record is of format 1. */
  readonly head: string | null;
}

export async function closeResultOf(
  { entity, state, close, objections }: CloseStanding,
  { backend }: Closing,
): Promise<CloseResult> {
  const query = async (sql: string) => textRowsOf(await backend.query(sql));
  const all = close ? await closedPeriodsOf(entity, state, query) : [];
  const closed = all.find(({ period }) => period === close?.period);
  if (closed?.failure) {
    const warning = `${entity.name}: it is closed, but its totals could not be read. ${closed.failure}\n`;
    process.stderr.write(printableLines(warning));
  }
  return {
    entity: entity.name,
    view: entity.view,
    closedAt: closed?.closedAt ?? null,
    by: closed?.by ?? null,
    reason: closed?.reason ?? null,
    runId: closed?.runId ?? null,
    rows: close?.rows ?? null,
    totals: closed?.totals ?? [],
    objections,
    overruled: closed?.overruled ?? [],
    head: (close && state.ledgerHash) ?? null,
  };
}

export function objectionLines(
  standings: readonly Pick<CloseStanding, 'entity' | 'objections'>[],
  label = '',
): string {
  return standings
    .flatMap(({ entity, objections }) =>
      objections.map((text) => `${entity.name}: ${label}${text}\n`),
    )
    .join('');
}

export function formatTotals(period: string, results: readonly CloseResult[]): string {
  const rows = results.flatMap(({ view, totals }) =>
    totals.map(({ group, amount, reported }) => {
      const values = Object.values(group).map((value) => value ?? 'NULL');
      return [`${view}_reported`, period, values.join(', ') || 'all', amount, reported];
    }),
  );
  return rows.length > 0 ? formatTable(['View', 'Period', 'Group', 'Amount', 'Total'], rows) : '';
}

/** Who closed it, and the heads. `options` point a command at the copy. */
export function formatRecords(period: string, results: readonly CloseResult[], options: string) {
  const lines = results
    .filter(({ closedAt }) => closedAt)
    .flatMap(({ view, head, ...order }) => [
      `${view}: ${period} was closed ${whoAndWhy(order)}.`,
      head ? `${view}: its head is ${head}.` : `${view}: it has no head until the next sweep.`,
    ]);
  const heads = results.map(({ head }) => head);
  const advice = keepTheHeads(heads, 'the next line', options)?.split('\n') ?? [];
  return [...lines, ...advice].map((line) => `${printable(line)}\n`).join('');
}
