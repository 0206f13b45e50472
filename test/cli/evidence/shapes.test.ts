import { expect, it } from 'vitest';
import { checkPack } from '../../../cli/pack/check-pack.js';
import { SHAPES } from './shapes.js';

// test/real/packs.test.ts gives the same packs to a checker that shares no code with Truecopy.
it.each(Object.keys(SHAPES))('proves the totals of %s', async (name) => {
  const [pack, totals] = await SHAPES[name]();
  const { verdict, entities } = await checkPack(pack.folder);
  expect(verdict).toBe('intact');
  expect(
    entities[0].totals.map(({ group, total }) => [...Object.values(group), total].join(' ')),
  ).toEqual(totals);
});
