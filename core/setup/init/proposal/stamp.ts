import { snakeCase } from '../../../schema/naming.js';
import { csdlOf } from '../../../source/protocols/odata/csdl.js';
import type { EntitySetModel, ModelProperty } from '../../../source/protocols/odata/model.js';
import { attribute, children } from '../../../source/protocols/odata/xml.js';

/** The whole name must match: `PriceChangeDate` or `PasswordModifiedOn` would miss most changes. */
const STAMP_NAME =
  /^(sys|system|row|record)?(date|time)?(last)?(modified|modification|changed?|updated?|edited|write)(date|time|timestamp|on|at|when|utc)*$/;

const CREATION_NAME =
  /^(sys|system|row|record)?(date|time)?(created?|creation|inserted|added)(date|time|timestamp|on|at|when|utc)*$/;

export function isStampName(name: string): boolean {
  return STAMP_NAME.test(snakeCase(name).replaceAll('_', ''));
}

/** The property most likely to say when a row last changed. One with a time of day is best. */
export function likelyStamp(properties: readonly ModelProperty[]): ModelProperty | undefined {
  return likelyTime(properties, isStampName);
}

export function likelyCreation(properties: readonly ModelProperty[]): ModelProperty | undefined {
  return likelyTime(properties, (name) => CREATION_NAME.test(snakeCase(name).replaceAll('_', '')));
}

export function canBeNull(
  metadata: Uint8Array,
  { entityType }: EntitySetModel,
  { source }: ModelProperty,
): boolean {
  const csdl = csdlOf(metadata);
  const type = csdl.type(entityType);
  const declared = (type ? csdl.lineage(type) : [])
    .flatMap(({ element }) => children(element, 'Property'))
    .find((property) => attribute(property, 'Name') === source);
  return attribute(declared, 'Nullable') !== 'false';
}

function likelyTime(properties: readonly ModelProperty[], isNamed: (name: string) => boolean) {
  const candidates = properties.filter(
    ({ source, type, isFilterable, derivedTypes }) =>
      (type === 'timestamp' || type === 'date') &&
      isFilterable &&
      derivedTypes.length === 0 &&
      isNamed(source),
  );
  const timed = candidates.filter((property) => !holdsDays(property));
  return timed.find(({ source }) => !/date$/i.test(source)) ?? timed[0] ?? candidates[0];
}

export function holdsDays({ type, isDayOnly }: ModelProperty): boolean {
  return type === 'date' || isDayOnly;
}

/** `UpdateDate` beside `UpdateTime` holds only the day, whatever its type says. */
export function hasTimeApart({ source }: ModelProperty, all: readonly ModelProperty[]): boolean {
  const time = source.replace(/date$/i, 'time').toLowerCase();
  return /date$/i.test(source) && all.some((other) => other.source.toLowerCase() === time);
}
