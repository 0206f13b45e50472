import assert from 'node:assert';
import { DuckDBInstance } from '@duckdb/node-api';
import fc from 'fast-check';
import { DateTime, FixedOffsetZone } from 'luxon';
import { expect, it } from 'vitest';
import { parseJson } from '../../../core/base/json.js';
import type { ColumnType } from '../../../core/schema/types.js';
import { keyReader, valueReader } from '../../../core/schema/values.js';

const SEEDED = { seed: 20, numRuns: 500 };
const column = (type: ColumnType) => ({ source: 'Field', name: 'field', type });
const reader = (type: ColumnType) => valueReader(column(type), {});

/** A number of ten-billionths, of any length up to 38 digits. */
const units = fc
  .integer({ min: 1, max: 38 })
  .chain((digits) => fc.bigInt(1n - 10n ** BigInt(digits), 10n ** BigInt(digits) - 1n));

function decimalText(value: bigint): string {
  const size = value < 0n ? -value : value;
  const fraction = String(size % 10n ** 10n).padStart(10, '0');
  return `${value < 0n ? '-' : ''}${size / 10n ** 10n}.${fraction}`;
}

it('gives every spelling of a decimal, bare or quoted, on either parser, the same digits', () => {
  const read = reader('decimal(38,10)');
  fc.assert(
    fc.property(units, (value) => {
      const padded = decimalText(value);
      const expected = padded.replace(/\.?0+$/, '');
      for (const text of [padded, expected, `${padded}000`, `${value}e-10`, `${padded}E+0`]) {
        for (const json of [`[${text}]`, `["${text}"]`, `[\n${text},9007199254740993]`]) {
          const [raw] = parseJson(json) as unknown[];
          expect([read(raw), keyReader(column('decimal(5,2)'))(raw)]).toEqual([expected, expected]);
        }
      }
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

it('never rounds: a decimal fits its column exactly or is refused', () => {
  const read = reader('decimal(12,4)');
  fc.assert(
    fc.property(units, fc.constantFrom(1n, 10n ** 6n), (base, factor) => {
      const value = base * factor;
      const fits = value % 10n ** 6n === 0n && value < 10n ** 18n && value > -(10n ** 18n);
      if (fits) expect(read(decimalText(value))).toBe(decimalText(value).replace(/\.?0+$/, ''));
      else expect(() => read(decimalText(value))).toThrow('does not fit');
    }),
    SEEDED,
  );
});

const instants = fc.record({
  ms: fc.integer({ min: Date.parse('0001-01-02'), max: Date.parse('9999-12-30') }),
  microseconds: fc.integer({ min: 0, max: 999 }).map((count) => String(count).padStart(3, '0')),
  offsetMinutes: fc.oneof(fc.constant(0), fc.integer({ min: -840, max: 840 })),
});

it('moves any instant, in any offset and either notation, to the same UTC text', () => {
  const read = reader('timestamp');
  fc.assert(
    fc.property(instants, ({ ms, microseconds, offsetMinutes }) => {
      const utc = DateTime.fromMillis(ms, { zone: 'utc' });
      const expected = utc.toFormat('yyyy-MM-dd HH:mm:ss.SSS');
      const local = utc.setZone(FixedOffsetZone.instance(offsetMinutes)).toISO();
      const iso = local?.replace(/\.\d{3}/, `$&${microseconds}9`);
      const offset = `${offsetMinutes < 0 ? '-' : '+'}${String(Math.abs(offsetMinutes)).padStart(4, '0')}`;
      expect(read(iso)).toBe(expected + microseconds);
      expect(keyReader(column('timestamp'))(iso)).toBe(`${expected}${microseconds}9`);
      const ofOData = valueReader({ ...column('timestamp'), sourceType: 'Edm.DateTime' }, {});
      expect(ofOData(`/Date(${ms + offsetMinutes * 60_000}${offset})/`)).toBe(`${expected}000`);
      const hhmm = FixedOffsetZone.instance(offsetMinutes).formatOffset(0, 'techie');
      expect(read(`/Date(${ms}${hhmm})/`)).toBe(`${expected}000`);
    }),
    SEEDED,
  );
});

it('takes exactly the days that the calendar has', () => {
  const day = fc.record({
    year: fc.oneof(fc.integer({ min: 1, max: 9999 }), fc.constantFrom(1900, 2000)),
    month: fc.oneof(fc.nat(13), fc.constant(2)),
    day: fc.constantFrom(0, 1, 28, 29, 30, 31, 32),
  });
  fc.assert(
    fc.property(day, (parts) => {
      const pad = (part: number, length = 2) => String(part).padStart(length, '0');
      const text = `${pad(parts.year, 4)}-${pad(parts.month)}-${pad(parts.day)}`;
      const read = () => reader('date')(text);
      if (DateTime.fromObject(parts).isValid) expect(read()).toBe(text);
      else expect(read).toThrow('is not a day');
    }),
    SEEDED,
  );
});

it('keeps the meaning of any JSON, on either parser', () => {
  const read = reader('json');
  const documents = fc.dictionary(
    fc.constantFrom('a', 'b', '__proto__', 'constructor', 'é'),
    fc.jsonValue({ maxDepth: 3 }),
  );
  fc.assert(
    fc.property(documents, (document) => {
      const json = JSON.stringify(document);
      const text = read(parseJson(json)) as string;
      assert.deepStrictEqual(JSON.parse(text), JSON.parse(json));
      expect(read((parseJson(`[${json},9007199254740993]`) as unknown[])[0])).toBe(text);
      expect(valueReader(column('json'), { isAllText: true })(text)).toBe(text);
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

it('writes text that DuckDB casts to the very value', async () => {
  const instance = await DuckDBInstance.create(':memory:');
  const connection = await instance.connect();
  const cast = async (type: ColumnType, raws: unknown[], wrap = '') => {
    const rows = raws.map((raw) => `('${reader(type)(raw)}')`).join(',');
    const sql = `SELECT ${wrap}(CAST(v AS ${type})) FROM (VALUES ${rows}) t(v)`;
    return (await connection.runAndReadAll(sql)).getRows().flat() as any[];
  };
  const decimals = fc.sample(units, SEEDED);
  const doubles = fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), SEEDED);
  const times = fc.sample(instants, SEEDED).map(({ ms }) => ms);

  const castDecimals = await cast('decimal(38,10)', decimals.map(decimalText));
  expect(castDecimals.map(({ value }) => value)).toEqual(decimals);
  expect(await cast('double', [...doubles, 'INF', 'NaN'])).toEqual([
    ...doubles.map((value) => value + 0),
    Infinity,
    Number.NaN,
  ]);
  const epochs = times.map((ms) => `/Date(${ms})/`);
  expect(await cast('timestamp', epochs, 'epoch_ms')).toEqual(times.map(BigInt));
  instance.closeSync();
});
