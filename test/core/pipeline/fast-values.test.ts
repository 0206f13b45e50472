import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { LosslessNumber } from 'lossless-json';
import { describe, expect, it } from 'vitest';
import {
  NEEDS_SLOW_PATH,
  shapeOf,
  writeFast,
} from '../../../core/pipeline/1-read/stage/fast-values.js';
import { rowTyper } from '../../../core/pipeline/1-read/stage/type-row.js';
import { valueReader } from '../../../core/schema/values.js';

const columnOf = (type: string, name = 'a'): any =>
  type === 'guid'
    ? { name, source: name, type: 'string', sourceType: 'Edm.Guid' }
    : { name, source: name, type };

/** The bytes around the value are what an earlier row could have left there. */
function shortCut(type: string, raw: unknown, options = {}, leftOver = '0') {
  const bytes = Buffer.alloc(200, leftOver);
  const end = writeFast(shapeOf(columnOf(type), options), raw, bytes, 10);
  return end === NEEDS_SLOW_PATH ? undefined : bytes.toString('latin1', 10, end);
}

/** Every text one edit away, where a short cut is likeliest to be wrong. */
function neighboursOf(text: string): string[] {
  return [...text, ''].flatMap((_, at) => {
    const [before, from, after] = [text.slice(0, at), text.slice(at), text.slice(at + 1)];
    const edits = [...'0123469-+.,:/ TZtzeE@[\\"\n\x7fÉİ'].flatMap((letter) => [
      before + letter + after,
      before + letter + from,
    ]);
    return [before, before + after, ...edits];
  });
}

const USUAL: Record<string, unknown[]> = {
  string: ['', 'steel tray, 40 mm ~'],
  guid: ['0F8FAD5B-d9cb-469F-A165-70867728950Z'],
  boolean: [true, false],
  int: [0, 7, 10, -12, 999_999_999, '-214748364', '12.00'],
  bigint: [2 ** 31, 2 ** 53, '922337203685477580'],
  'decimal(5,2)': [1.5, -0.01, '0.00', '-0.10', '100.000', '999.99'],
  'decimal(38,0)': ['9'.repeat(38)],
  date: ['0001-01-01', '1900-02-28', '2000-02-29', '2024-04-30', '9999-12-31'],
  timestamp: [
    '2024-02-29T23:59:59Z',
    '2023-12-31T20:00:00',
    '0001-01-01T00:00:00.1Z',
    '2023-06-30T14:50:50.123456',
    '2023-06-30T14:50:50.9999999Z',
  ],
};
const ODD = [null, undefined, -0, 1e21, 1e-7, 2 ** 31, -(2 ** 31) - 1, [], {}, 'true', 1, '-0.0'];
ODD.push('2023-06-30T14:50:50.1234567890123Z');
const blankDates = ['0001-01-01', '2024-01-01T01:00:00+05:00', 'n/a'];
const SEEDS = Object.values(USUAL).flat();
const NEAR = [...SEEDS, ...ODD, ...SEEDS.flatMap((raw) => neighboursOf(String(raw)))];

describe('the short cut for usual values', () => {
  it.each(Object.entries(USUAL))('takes the usual spellings of %s', (type, spellings) => {
    const read = valueReader(columnOf(type), {});
    expect(spellings.map((raw) => shortCut(type, raw))).toEqual(spellings.map(read));
  });

  it.each([...Object.keys(USUAL), 'decimal(2,2)', 'double', 'json'])(
    'declines a value of %s or agrees with the reader',
    (type) => {
      const wrong = [{}, { blankDates }].flatMap((options) => {
        const read = valueReader(columnOf(type), options);
        return NEAR.filter((raw) =>
          [...'0Z.'].some((leftOver) => {
            const text = shortCut(type, raw, options, leftOver);
            return text !== undefined && text !== read(raw);
          }),
        );
      });
      expect(wrong).toEqual([]);
    },
  );

  it('leaves a retired column null', () => {
    const columns = [columnOf('string'), { ...columnOf('string', 'b'), retired: true }];
    const typed: any = rowTyper({ key: ['a'], columns } as any, {} as any)({ a: 'x', b: 'y' });
    expect(typed.json.toString()).toBe('"x",null');
  });

  it('gives each row the JSON, stamp and hash of its values as the reader spells them', () => {
    const types = ['string', 'guid', 'decimal(38,4)', 'timestamp', 'boolean', 'string'];
    const columns = types.map((type, index) => columnOf(type, `c${index}`));
    const readers = columns.map((column) => valueReader(column, {}));
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.tuple(fc.constantFrom(...'a"€\n'), fc.nat(2500)).map(([one, count]) => one.repeat(count)),
    );
    const maybe = (...values: unknown[]) => fc.constantFrom(null, ...values);
    const values = fc.tuple(
      text,
      fc.option(text),
      maybe(1.5, '-12.50', '1e3', new LosslessNumber('12345678901234567890.1')),
      maybe('2024-02-29T23:59:59Z', '2024-03-01T00:30:00+01:00'),
      maybe(true, 'FALSE'),
      fc.option(text, { freq: 2 }),
    );
    fc.assert(
      fc.property(fc.array(values), fc.constantFrom(undefined, 12), (rows, hashSalt) => {
        const type = rowTyper({ key: ['c0'], columns, hashSalt } as any, { stamp: 'c3' } as any);
        const typed: any[] = rows.map((row) =>
          type(Object.fromEntries(row.map((raw, index) => [`c${index}`, raw]))),
        );
        rows.forEach((row, at) => {
          const texts = row.map((raw, index) => readers[index](raw));
          const json = JSON.stringify(texts).slice(1, -1);
          const hashed = (hashSalt ? '12 ' : '') + json.replace(/(,null)+$/, '');
          expect({ ...typed[at], json: typed[at].json.toString() }).toEqual({
            key: JSON.stringify([texts[0]]),
            hash: createHash('sha256').update(hashed).digest('base64url').slice(0, 22),
            stamp: texts[3],
            json,
          });
        });
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});
