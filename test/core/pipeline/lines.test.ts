import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { ByteWriter } from '../../../core/pipeline/1-read/stage/byte-writer.js';
import { rowLine } from '../../../core/pipeline/1-read/stage/lines.js';
import { rowTyper } from '../../../core/pipeline/1-read/stage/type-row.js';
import { keyText } from '../../../core/schema/keys.js';

const seeded = { seed: 1, numRuns: 300 };
const anyUnit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.string({ unit: anyUnit }));
const texts = fc.array(fc.option(text), { minLength: 1 });

function typerOf(names: string[], more = {}) {
  const columns = names.map((name) => ({ name, source: name, type: 'string' }));
  return rowTyper({ key: ['id'], columns, ...more } as any, {} as any) as (row: object) => any;
}

describe('staged lines', () => {
  it('are the bytes of JSON.stringify', () => {
    const pair = fc.tuple(
      fc.oneof(
        text,
        text.map((one) => one.repeat(300)),
      ),
      fc.oneof(fc.nat(), fc.maxSafeNat()),
    );
    fc.assert(
      fc.property(fc.array(pair), (pairs) => {
        const writer = new ByteWriter().ascii('cleared');
        writer.clear();
        for (const [key, order] of pairs) {
          writer.piece(Buffer.from('[')).string(key).ascii(',').number(order).json(']');
        }
        expect(writer.written.toString()).toBe(pairs.map((one) => JSON.stringify(one)).join(''));
      }),
      seeded,
    );
  });

  it('have a key that is the JSON of its parts', () => {
    fc.assert(
      fc.property(texts, (parts) => keyText(parts) === JSON.stringify(parts)),
      seeded,
    );
  });

  it('hold every value, trailing nulls too', () => {
    const value = fc.option(fc.string({ unit: 'binary' }), { freq: 2 });
    const type = typerOf(['id', 'a', 'b'], { hashSalt: 2 });
    fc.assert(
      fc.property(fc.string(), value, value, (id, a, b) => {
        const row = type({ id, a, b });
        const line = { k: JSON.stringify([id]), h: row.hash, n: 7, gone: false, v: [id, a, b] };
        expect(JSON.parse(rowLine(row, 7))).toEqual(line);
      }),
      seeded,
    );
  });

  it('keep their hash when a new column is null, and change it for anything else', () => {
    const { hash } = typerOf(['id', 'a'])({ id: '1', a: 'x' });
    const wider = typerOf(['id', 'a', 'b']);
    expect(wider({ id: '1', a: 'x' }).hash).toBe(hash);
    const others = [
      wider({ id: '1', b: 'x' }),
      wider({ id: '1', a: 'x', b: '' }),
      wider({ id: '1', a: 'x', b: 'null' }),
      wider({ id: '1","x' }),
      typerOf(['id', 'a'], { hashSalt: 1 })({ id: '1', a: 'x' }),
    ];
    expect(new Set([hash, ...others.map((row) => row.hash)]).size).toBe(6);
  });

  it('leave out a row that Athena could not read', () => {
    const row = typerOf(['id', 'a'])({ id: '1', a: '€'.repeat(8_000_000) });
    expect(row.reason).toContain('over 24 MB');
  });
});
