import { expect, it } from 'vitest';
import { identityOf } from '../../../../core/pipeline/1-read/identity.js';

it.each([
  ['etl', 'basic, user etl'],
  ['sk_4eC39HqLyjWDarjt', 'basic, user sk_4...arjt'],
])('verify names the user %s as "%s"', async (username, identity) => {
  const context: any = {
    settings: { source: { auth: { type: 'basic' } } },
    sourcePorts: () => ({ credentials: { get: async () => username } }),
  };
  expect(await identityOf(context)).toBe(identity);
});
