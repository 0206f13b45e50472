import fc from 'fast-check';
import { expect, it } from 'vitest';
import { rowTyper } from '../../../core/pipeline/1-read/stage/type-row.js';
import { valueWatch } from '../../../core/schema/value-watch.js';

function readOf(type: string): any {
  const columns = [
    { source: 'id', name: 'id', type: 'int' },
    { source: 'value', name: 'constructor', type },
  ];
  return { schema: { key: ['id'], columns } };
}

const hashOf = (row: object) => ('hash' in row ? row.hash : 'refused');

it('ends with a type under which each row is typed again as it was, whichever slice met it', () => {
  const digits = fc.nat(39).map((length) => '7'.repeat(length));
  const number = fc.tuple(digits, digits).map(([whole, places]) => `${whole || 0}.${places}0`);
  const start = fc.constantFrom('decimal(38,0)', 'decimal(38,10)', 'decimal(5,2)');
  const entity: any = { nulls: ['0.770'] };
  fc.assert(
    fc.property(start, fc.array(fc.tuple(number, fc.nat(1))), (type, values) => {
      const read = readOf(type);
      const watch = valueWatch(read);
      const slices = [0, 1].map(() => rowTyper(read.schema, entity, watch));
      const live = values.map(([value, slice]) => hashOf(slices[slice]({ id: 1, value })));
      const replay = rowTyper(read.schema, entity);
      expect(values.map(([value]) => hashOf(replay({ id: 1, value })))).toEqual(live);
    }),
    { seed: 1, numRuns: 300, examples: [['decimal(38,0)', [['0.770', 0]]]] },
  );
});

it('hears of each kind of usual value once, so that the rest take the short cut', () => {
  const heard = (type: string, values: unknown[]) => {
    const calls: unknown[] = [];
    const watch = () => ({
      admits: (digits) => calls.push(digits) > 0,
      noteTime: (offset) => calls.push(offset),
    });
    const typeRow = rowTyper(readOf(type).schema, {} as any, watch);
    for (const value of values) typeRow({ id: 1, value });
    return calls;
  };
  expect(heard('decimal(38,0)', [0.25, '0.50', 12, '99.99', 1.5])).toEqual([
    { whole: 0, fraction: 2 },
    { whole: 2, fraction: 0 },
  ]);
  const [utc, bare] = ['2026-01-01T10:00:00Z', '2026-01-01T10:00:00'];
  expect(heard('timestamp', [utc, utc, bare, bare, utc])).toEqual([0, undefined]);
});

it('lets no read of format 1 grow, since its earlier pages were typed without', () => {
  const read = readOf('decimal(38,10)');
  const typeRow = rowTyper(read.schema, { isFormat1: true } as any, valueWatch(read));
  expect(hashOf(typeRow({ id: 1, value: '33.333333333333333' }))).toBe('refused');
});
