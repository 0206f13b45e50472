import { expect, it } from 'vitest';
import { statusOf } from '../../core/monitor/health/status.js';
import { loadedBooks } from '../support/books.js';

it('is not ok while the views do not follow the settings', async () => {
  const { home } = await loadedBooks();
  const { objects, state, clock, settings } = home;
  const changes = [{}, { history: false }, { deletes: 'mark' }, { exclude: ['Currency'] }];
  const verdictAfter = async (change: object) => {
    const entities = settings.entities.map((entity) => ({ ...entity, ...change }));
    return (await statusOf({ ...settings, entities }, { objects, state, clock } as any)).verdict;
  };
  const verdicts = await Promise.all(changes.map(verdictAfter));
  expect(verdicts).toEqual(['ok', 'degraded', 'degraded', 'degraded']);
});
