import type { Version } from '../../../eval/odata/subject.js';
import type { Reply, ServerRequest } from './exchange.js';
import { Expanded } from './expand.js';
import { epochNanoseconds, FLOAT } from './ordinal.js';
import { type Row, Verbatim } from './table.js';

export interface WireRules {
  version: Version;
  bareNumbers: boolean;
}

export function bodyOf(reply: Reply, request: ServerRequest, rules: WireRules): Buffer {
  if (reply.body !== undefined) return Buffer.from(reply.body);
  const { version } = rules;
  const asksForStrings =
    version === 'v2' || /IEEE754Compatible=true/i.test(`${request.headers.accept}`);
  const quotesNumbers = asksForStrings && !rules.bareNumbers;
  const onWire = (row: Row, table = request.table): Row => ({
    ...(version === 'v2' && { __metadata: { type: `Test.${request.set}Row` } }),
    ...Object.fromEntries(
      Object.entries(row).flatMap(([name, value]) =>
        value instanceof Expanded
          ? Object.entries(expanded(name, value))
          : [[name, wireValue(value, table?.typeOf(name) ?? '', version, quotesNumbers)]],
      ),
    ),
  });
  const expanded = (name: string, { table, rows, next }: Expanded) => {
    const results = rows.map((row) => onWire(row, table));
    return version === 'v2'
      ? { [name]: { results, __next: next } }
      : { [name]: results, [`${name}@odata.nextLink`]: next };
  };
  const count = quotesNumbers ? reply.count?.toString() : reply.count;
  const rows = (reply.rows ?? []).map((row) => onWire(row));
  const members = reply.row
    ? onWire(reply.row)
    : version === 'v2'
      ? { __count: count, results: rows, __next: reply.next }
      : { '@odata.count': count, value: rows, '@odata.nextLink': reply.next };
  const envelope =
    version === 'v2'
      ? { d: { ...reply.annotations, ...members } }
      : { '@odata.context': `$metadata#${request.set}`, ...reply.annotations, ...members };
  return Buffer.from(json(envelope));
}

function wireValue(value: any, type: string, version: Version, quotesNumbers: boolean): unknown {
  if (value === null || value === undefined || value instanceof Verbatim) return value;
  if (type === 'Edm.Int64' || type === 'Edm.Decimal') {
    return quotesNumbers ? String(value) : new Verbatim(String(value));
  }
  if (FLOAT.test(type) && (version === 'v2' || !Number.isFinite(value))) {
    return String(value).replace('Infinity', 'INF');
  }
  if (version === 'v2' && type.startsWith('Edm.DateTime')) return v2Date(value, type);
  if (version === 'v2' && Array.isArray(value)) return { __metadata: { type }, results: value };
  return value;
}

/** `/Date(ms)/` cannot hold microseconds, so such a value stays ISO text, as in v3. */
function v2Date(text: string, type: string): unknown {
  const nanoseconds = epochNanoseconds(text);
  if (nanoseconds % 1_000_000n !== 0n) return text;
  const offset = type === 'Edm.DateTimeOffset' ? '+0000' : '';
  return new Verbatim(`"\\/Date(${nanoseconds / 1_000_000n}${offset})\\/"`);
}

function json(value: unknown): string {
  if (value instanceof Verbatim) return value.json;
  if (Array.isArray(value)) return `[${value.map(json)}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${json(member)}`)}}`;
}
