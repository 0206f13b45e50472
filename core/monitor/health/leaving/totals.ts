import type { TextRow } from '../../../base/ports.js';
import { dayZoneOf, fiscalPeriodsOf } from '../../../settings/calendar.js';
import type { Calendar } from '../../../settings/finance.js';
import { textLiteral } from '../../../warehouse/sql/dialect.js';
import { renderSql } from '../../../warehouse/sql/render.js';
import { periodValues, summedAs } from '../../../warehouse/views/period-values.js';
import type { ShownColumn, SqlTarget } from '../../../warehouse/views/shown-columns.js';
import { type CopyReader, queryByKeys } from './by-keys.js';
import { type ColumnRoles, rolesOf } from './roles.js';
import type { EntityTable, Kinship } from './tables.js';

export interface LeavingTotal {
  /** A month, or a fiscal period. */
  readonly period: string | null;
  readonly isClosed: boolean;
  readonly company: string | null;
  /** A value for each of `groupColumns`. */
  readonly group: (string | null)[];
  readonly rows: number;
  /** An exact decimal for each of `amountColumns`. */
  readonly amounts: (string | null)[];
}

export interface LeavingTotals {
  /** Which columns were used and why, in whole sentences. */
  readonly basis: string;
  /** The currency, and the columns of `periods.groupBy`. */
  readonly groupColumns: string[];
  readonly amountColumns: string[];
  readonly totals: LeavingTotal[];
}

export interface TotalsSubject {
  readonly own: EntityTable;
  readonly kinship: Kinship | undefined;
  readonly calendar: Calendar;
}

/** Adds up the rows with these keys. Lines take the date and the currency that they lack from their parent. */
export async function totalsOfKeys(
  subject: TotalsSubject,
  keys: readonly string[],
  reader: CopyReader,
): Promise<LeavingTotals> {
  const { values, ...described } = planTotals(subject, reader.target);
  const totals = new Map<string, LeavingTotal>();
  for (const row of await queryByKeys(reader, 'health/leaving-totals', values, keys)) {
    const total = totalIn(row, described);
    const id = JSON.stringify([total.period, total.isClosed, total.company, total.group]);
    const earlier = totals.get(id);
    totals.set(id, {
      ...total,
      rows: total.rows + (earlier?.rows ?? 0),
      amounts: total.amounts.map((amount, at) => sumOf(amount, earlier?.amounts[at] ?? null)),
    });
  }
  const inOrder = [...totals].sort(([a], [b]) => (a < b ? -1 : 1));
  return { ...described, totals: inOrder.map(([, total]) => total) };
}

function totalIn(row: TextRow, { groupColumns, amountColumns }: Omit<LeavingTotals, 'totals'>) {
  return {
    period: row.closed_period ?? row.open_period ?? null,
    isClosed: Boolean(row.closed_period),
    company: row.company ?? null,
    group: groupColumns.map((_, at) => row[`group_${at}`] ?? null),
    rows: Number(row.row_count),
    amounts: amountColumns.map((_, at) => row[`amount_${at}`] ?? null),
  };
}

/** Of two decimals with the same scale, with no rounding. */
function sumOf(one: string | null, other: string | null): string | null {
  if (one === null || other === null) return one ?? other;
  const scale = one.split('.')[1]?.length ?? 0;
  const units = BigInt(one.replace('.', '')) + BigInt(other.replace('.', ''));
  if (scale === 0) return String(units);
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
  return `${units < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function planTotals({ own, kinship, calendar }: TotalsSubject, target: SqlTarget) {
  const { entity, table } = own;
  const roles = rolesOf(own, target);
  const ofParent = kinship && rolesOf(kinship.parent, target);
  const lent: { alias: string; value: string }[] = [];
  const borrow = (value: string) => {
    const alias = `lent_${lent.length}`;
    lent.push({ alias, value });
    return `p.${alias}`;
  };
  const dayIn = ({ date, shown }: ColumnRoles, table: EntityTable) =>
    date && shown.dayOf(date, dayZoneOf(table.entity, calendar));
  const parentDay = kinship && ofParent && !roles.date && dayIn(ofParent, kinship.parent);
  const day = parentDay ? borrow(parentDay) : dayIn(roles, own);

  const isOneCurrency = entity.periods?.oneCurrency;
  const ownCurrencies = isOneCurrency ? [] : roles.currencies;
  const isSaid = isOneCurrency || roles.isCurrencyDeclared || ownCurrencies.length > 0;
  const lentCurrencies = isSaid ? [] : (ofParent?.currencies ?? []);
  const groups = [
    ...[...new Set([...roles.groups, ...ownCurrencies])].filter((each) => each !== roles.company),
    ...lentCurrencies.map((column) => ({ ...column, typed: borrow(column.typed) })),
  ];
  const hasCurrency = isSaid || lentCurrencies.length > 0;
  const ownUncopied =
    isOneCurrency || lentCurrencies.length > 0 ? undefined : roles.uncopiedCurrency;
  const uncopied = ownUncopied ?? (hasCurrency ? undefined : ofParent?.uncopiedCurrency);
  const amounts = uncopied ? [] : roles.amounts;
  const summed = (column: ShownColumn) => {
    const { cast, type } = summedAs(column, roles.shown);
    const value = `${cast}(${column.typed} AS ${type})`;
    // The currency of a line whose parent has gone is not known.
    return lentCurrencies.length > 0 ? `CASE WHEN p."_key" IS NOT NULL THEN ${value} END` : value;
  };
  const parentCompany = !roles.company && ofParent?.company;
  const periods = entity.periods && periodValues({ target, table, entity, calendar }, roles.shown);
  const labels = Object.entries({
    open_period: day ? periodOfDay(day, calendar, target) : 'NULL',
    closed_period: periods ? renderSql(target, 'finance/closed-period', periods) : 'NULL',
    company: parentCompany ? borrow(parentCompany.typed) : (roles.company?.typed ?? 'NULL'),
    ...Object.fromEntries(groups.map(({ typed }, at) => [`group_${at}`, typed])),
  }).map(([alias, value]) => ({ alias, value }));
  const parent = kinship &&
    ofParent &&
    lent.length > 0 && {
      table: kinship.parent.table.name,
      lent,
      on: kinship.parent.table.schema.key.map((part, at) => ({
        alias: `key_${at}`,
        ofParent: ofParent.shown.find('key', part).typed,
        ofChild: roles.shown.find('parent.on', kinship.on[at] as string).typed,
      })),
    };
  const parentName = kinship?.parent.entity.name;
  return {
    basis: [
      parentDay ? dateBasis(ofParent, ` of ${parentName}`) : dateBasis(roles),
      amountsBasis(roles, own, uncopied),
      amounts.length > 0 && !hasCurrency && 'No column is named like a currency.',
      lentCurrencies.length > 0 &&
        `The currency is that of ${parentName}, so a row whose parent has left the copy adds no amount.`,
    ]
      .filter(Boolean)
      .join(' '),
    groupColumns: groups.map(({ name }) => name),
    amountColumns: amounts.map(({ name }) => name),
    values: {
      table: table.name,
      parent,
      labels,
      groupBy: labels.map(({ alias }) => alias).join(', '),
      amounts: amounts.map((column, at) => ({ alias: `amount_${at}`, value: summed(column) })),
    },
  };
}

/** A day outside the fiscal calendar falls back on its month. */
function periodOfDay(day: string, calendar: Calendar, target: SqlTarget): string {
  const periodBy = (values: object) =>
    renderSql(target, 'finance/calendar-period', { day, ...values });
  const fiscalPeriods = fiscalPeriodsOf(calendar)?.map((period) => ({
    ...period,
    period: textLiteral(period.name),
  }));
  if (!fiscalPeriods) return periodBy({});
  return `coalesce(${periodBy({ hasFiscalPeriods: true, fiscalPeriods })}, ${periodBy({})})`;
}

function dateBasis({ date, dateSetting }: ColumnRoles, whose = ''): string {
  if (!date) return 'No column looks like a business date.';
  return `Rows are dated by ${date.name}${whose} (${dateSetting ? `\`${dateSetting}\`` : 'a guess'}).`;
}

function amountsBasis({ amounts }: ColumnRoles, { entity }: EntityTable, uncopied?: string) {
  if (amounts.length === 0) return 'No column looks like an amount.';
  if (uncopied) return `No amount is added up, because ${uncopied} is not copied.`;
  const names = amounts.map(({ name }) => name).join(', ');
  return `The totals are of ${names} (${entity.periods ? '`periods.amounts`' : 'a guess'}).`;
}
