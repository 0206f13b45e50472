import { folded, snakeCase } from './naming.js';
import { columnKnownAs, namesOf } from './renames.js';
import type { Column, ColumnType, EntitySchema } from './types.js';

/** Stands for the property where `$metadata` gives an amount one currency in all rows. */
export const FIXED_CURRENCY = '';

/** In lower case, with no separators. */
const CURRENCY = /currenc(y|ies)|waer|wahrung|ccy$|ccy(code|id)|curr?(code|id|y|yid)?$/;
const OTHER_WORD = /^(con|re|oc|in)cur/;
/** In snake_case: a figure in a currency, or about one. `daily_rate_currency` is neither. */
const FIGURE =
  /(^|_)(in_|(rate|factor|precision|decimals?|digits)(?!.*_currency(_code|_id)?$)(_|$))/;
const LABEL_TYPES: readonly ColumnType[] = ['string', 'json', 'int', 'bigint'];

export function isNamedLikeCurrency(name: string): boolean {
  const words = snakeCase(name);
  const isOtherWord = words.split('_').some((word) => OTHER_WORD.test(word));
  return CURRENCY.test(folded(name)) && !isOtherWord && !FIGURE.test(words);
}

export function mayHoldCurrency({ source, type }: Pick<Column, 'source' | 'type'>): boolean {
  return LABEL_TYPES.includes(type) && isNamedLikeCurrency(source);
}

export interface Currencies {
  /** The copied properties by whose values the amounts must be kept apart. */
  readonly properties: readonly string[];
  /** `$metadata` says which currency each amount is in, so nothing was guessed. */
  readonly isDeclared: boolean;
  /** A property that says the currency, and whose values the copy lacks. No total can be trusted then. */
  readonly uncopied?: string;
}

interface CurrencySettings {
  readonly exclude?: readonly string[];
  readonly periods?: { readonly groupBy?: readonly string[] };
}

/** By what `$metadata` says of each amount, and else by the names. */
export function currenciesOf(
  { columns, traits }: EntitySchema,
  amounts: readonly Pick<Column, 'source' | 'names'>[],
  { exclude: excluded = [], periods }: CurrencySettings,
): Currencies {
  const said = Object.entries(traits?.currencies ?? {});
  const kept = columns.filter(({ retired }) => retired !== 'excluded');
  const isRead = (name: string) => kept.some((one) => !one.retired && namesOf(one).includes(name));
  const declared = amounts.map((amount) => {
    const [property] = said.find(([, of]) => namesOf(amount).some((one) => of.includes(one))) ?? [];
    // A path into another entity is often there as a property too, under a name of its own.
    return property?.includes('/') ? undefined : property;
  });
  const isDeclared = amounts.length > 0 && !declared.includes(undefined);
  const ofAmounts = declared.flatMap((property) => property || []);
  const marked = said.flatMap(([property]) => property || []);
  const isLikely = (column: Column) => marked.includes(column.source) || mayHoldCurrency(column);
  const likely = isDeclared
    ? []
    : kept
        .filter((column) => isLikely(column) && !amounts.some((a) => a.source === column.source))
        .map(({ source }) => source);
  const leftOut = [
    ...columns.filter((column) => column.retired && isLikely(column)).map(({ source }) => source),
    ...marked,
    ...columns.flatMap(({ currencyMember }) => currencyMember ?? []),
    ...[...(traits?.notCopied ?? []), ...excluded].filter(isNamedLikeCurrency),
  ];
  const copied = ofAmounts.flatMap((name) => columnKnownAs(kept, name)?.source ?? []);
  // Of several currencies, only `groupBy` can say that a copied one is the amounts' own.
  const isChosen = (periods?.groupBy ?? []).some((written) => {
    const { source = '' } =
      columnKnownAs(kept, written) ?? kept.find(({ name }) => name === written) ?? {};
    return likely.includes(source) && isRead(source);
  });
  const lacking = [...ofAmounts, ...(isDeclared || isChosen ? [] : leftOut)];
  return {
    properties: [...new Set([...copied, ...likely])],
    isDeclared,
    uncopied: lacking.find((name) => !isRead(name)),
  };
}
