import { currenciesOf } from '../../schema/currency.js';
import { folded } from '../../schema/naming.js';
import { companyColumnOf } from '../../source/companies.js';
import type { ShownColumn, ShownColumns } from './shown-columns.js';
import type { ViewSubject } from './view-subject.js';

const OWN_COMPANY = /^(companycode|bukrs|dataareaid|legalentity(id)?|subsidiary(id)?)$/;
/** Outside the key, such a name more often stands for a customer. */
const COMPANY_IN_KEY = /^company(id|name)?$/;

/**
 * What totals must be grouped by, whatever `groupBy` says, so that none adds up different currencies.
 * It goes by the shape and not by the rows, so it holds when a second currency first comes.
 */
export function currencyGroups(
  { table: { schema }, entity }: Pick<ViewSubject, 'table' | 'entity'>,
  shown: ShownColumns,
  amounts: readonly ShownColumn[],
): { groups: ShownColumn[]; unknownCurrency?: string } {
  if (entity.periods?.oneCurrency) return { groups: [] };
  const { properties, isDeclared, uncopied } = currenciesOf(schema, amounts, entity);
  const isCompany = ({ source }: ShownColumn) =>
    source === companyColumnOf(entity, schema)?.source ||
    OWN_COMPANY.test(folded(source)) ||
    (schema.key.includes(source) && COMPANY_IN_KEY.test(folded(source)));
  // An amount may be in its company's own currency, and an empty currency often means that too.
  const companies = isDeclared ? [] : shown.all.filter(isCompany);
  const currencies = shown.all.filter(({ source }) => properties.includes(source));
  return {
    groups: [...companies, ...currencies].filter((column) => !amounts.includes(column)),
    unknownCurrency: uncopied && shown.fault('periods', whyNoTotals(uncopied)).message,
  };
}

function whyNoTotals(property: string): string {
  return (
    `${property} says which currency an amount is in, and is not copied, so no total is given. ` +
    'Copy it or, if no group mixes currencies, add `oneCurrency: true` under `periods`.'
  );
}
