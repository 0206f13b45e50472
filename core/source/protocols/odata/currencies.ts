import { FIXED_CURRENCY, mayHoldCurrency } from '../../../schema/currency.js';
import type { EntitySchema, SourceTraits } from '../../../schema/types.js';
import type { Property } from '../../shape.js';
import type { Csdl, Declaration } from './csdl.js';
import { attribute, type Element } from './xml.js';

/** Some services use the usual alias without declaring it. */
const ISO_CURRENCY = ['Org.OData.Measures.V1.ISOCurrency', 'Measures.ISOCurrency'];
const IS_CURRENCY = ['com.sap.vocabularies.Common.v1.IsCurrency', 'Common.IsCurrency'];

/** What `$metadata` says of a property and money, in SAP's v2 attributes or in annotations. */
export interface MoneyFacets {
  /** Of an amount: the property that holds its currency, or `FIXED_CURRENCY`. */
  readonly currency?: string;
  /** Of an amount or a quantity: the property that holds its currency or its unit. */
  readonly unit?: string;
  readonly holds?: 'currency' | 'unit';
}

/** `places` are where the property may be annotated. */
export function moneyFacetsOf(
  csdl: Csdl,
  property: Element,
  places: readonly Declaration[],
): MoneyFacets {
  const annotation = (spellings: readonly string[]) =>
    places.flatMap((place) => spellings.map((term) => csdl.annotation(place, term))).find(Boolean);
  const iso = annotation(ISO_CURRENCY);
  const path = attribute(iso, 'Path') ?? iso?.Path;
  const isFixed = (attribute(iso, 'String') ?? iso?.String) !== undefined;
  const currency = typeof path === 'string' ? path : isFixed ? FIXED_CURRENCY : undefined;
  const unit = attribute(property, 'unit');
  const semantics = attribute(property, 'semantics');
  const tag = annotation(IS_CURRENCY);
  const isCurrency = semantics === 'currency-code' || (tag && attribute(tag, 'Bool') !== 'false');
  const holds = isCurrency ? 'currency' : semantics === 'unit-of-measure' ? 'unit' : undefined;
  return {
    ...(currency !== undefined && { currency }),
    ...(unit && { unit }),
    ...(holds && { holds }),
  };
}

/** Undefined where the columns' names tell all that there is to know. */
export function currencyTraitOf(
  properties: readonly (Property & MoneyFacets)[],
  { columns }: EntitySchema,
): SourceTraits['currencies'] {
  const copied = new Set(columns.map(({ source }) => source));
  const units = new Set(
    properties.flatMap(({ source, holds }) => (holds === 'unit' ? source : [])),
  );
  const amountsBy = new Map<string, string[]>();
  for (const property of properties) {
    const { source, holds, unit } = property;
    const isUnseen = !copied.has(source) && mayHoldCurrency(property);
    if (holds === 'currency' || isUnseen) amountsBy.set(source, amountsBy.get(source) ?? []);
    const currency = property.currency ?? (unit && !units.has(unit) ? unit : undefined);
    if (currency === undefined || !copied.has(source)) continue;
    amountsBy.set(currency, [...(amountsBy.get(currency) ?? []), source]);
  }
  return amountsBy.size > 0 ? Object.fromEntries(amountsBy) : undefined;
}
