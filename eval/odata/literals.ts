import { BadQuery, type Subject, type Version } from './subject.js';

const GUID = '[\\da-fA-F]{8}(?:-[\\da-fA-F]{4}){3}-[\\da-fA-F]{12}';
const DAY = '\\d{4}-\\d\\d-\\d\\d';
const TIME = '\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?';
const ZONE = '(?:Z|[+-]\\d\\d:\\d\\d)';
const DECIMAL = '-?\\d+(?:\\.\\d+)?';
const REAL = `${DECIMAL}(?:[eE][+-]?\\d+)?|-?INF|NaN`;

/** Each version takes only its own spelling, as strict services do. */
const LITERALS: Record<string, { v4: string; v2?: string }> = {
  'Edm.String': { v4: "'([^]*)'" },
  'Edm.Boolean': { v4: '(true|false)' },
  'Edm.Int64': { v4: '(-?\\d+)', v2: '(-?\\d+)[Ll]?' },
  'Edm.Decimal': { v4: `(${DECIMAL})`, v2: `(${DECIMAL})[Mm]?` },
  'Edm.Double': { v4: `(${REAL})`, v2: `(${REAL})[Dd]?` },
  'Edm.Single': { v4: `(${REAL})`, v2: `(${REAL})[Ff]?` },
  'Edm.Guid': { v4: `(${GUID})`, v2: `guid'(${GUID})'` },
  'Edm.Date': { v4: `(${DAY})` },
  'Edm.DateTime': { v4: `datetime'(${DAY}T${TIME})'` },
  'Edm.DateTimeOffset': {
    v4: `(${DAY}T${TIME}${ZONE})`,
    v2: `datetimeoffset'(${DAY}T${TIME}${ZONE})'`,
  },
  'Edm.TimeOfDay': { v4: `(${TIME})` },
  'Edm.Time': { v4: "time'(.*)'" },
  'Edm.Duration': { v4: "(?:duration)?'(.*)'" },
  'Edm.Binary': { v4: "binary'(.*)'", v2: "(?:binary|X)'([\\da-fA-F]*)'" },
};

const SMALL_INTEGER = /^Edm\.(S?Byte|Int16|Int32)$/;

/** A lookup by key holds hundreds of literals. */
const compiled: Record<Version, Record<string, RegExp>> = { v4: {}, v2: {} };

function patternOf(type: string, version: Version): RegExp {
  if (compiled[version][type]) return compiled[version][type];
  const otherwise = SMALL_INTEGER.test(type) ? '(-?\\d+)' : `(?:${type})?'(.*)'`;
  const pattern = LITERALS[type]?.[version] ?? LITERALS[type]?.v4 ?? otherwise;
  compiled[version][type] = new RegExp(`^(?:${pattern})$`);
  return compiled[version][type];
}

/** Without its quotes, prefix or suffix. */
export function readLiteral(text: string, column: string, subject: Subject): string | null {
  const { version } = subject;
  const type = subject.typeOf(column);
  if (text === 'null') return null;
  const value = patternOf(type, version).exec(text)?.[1];
  if (value === undefined || (type === 'Edm.DateTimeOffset' && Number.isNaN(Date.parse(value)))) {
    throw new BadQuery(`${text} is not a literal for ${column}, whose type is ${type}.`);
  }
  const isHex = type === 'Edm.Binary' && version === 'v2';
  return isHex ? Buffer.from(value, 'hex').toString('base64') : value.replaceAll("''", "'");
}
