import { expect, it } from 'vitest';
import { flipBit } from '../support/accidents.js';
import { loadedBooks } from '../support/books.js';
import { expectVerdict, readObject } from '../support/scenario.js';

it('tells of an audit file that is lost or damaged, and makes it again at the next poll', async () => {
  const { home, Invoices, poll, sweep, status } = await loadedBooks();
  Invoices.delete(2);
  await sweep();
  const [key] = await home.listObjects('audit/');
  const whole = await readObject(home, key);
  for (const spoil of [() => home.removeObject(key), () => flipBit(home, key)]) {
    await spoil();
    const { verdict, open } = await status();
    expect([verdict, open[0].message]).toEqual(['failed', expect.stringContaining(key)]);
    expectVerdict(await poll(), 'ok');
    expect(await readObject(home, key)).toEqual(whole);
    expect((await status()).verdict).toBe('ok');
  }
});
