import { STAMP } from '../../plant/tables.js';
import type { Rules } from '../checks/checker.js';
import { lastNightMs } from '../checks/freshness.js';
import type { World } from '../world/world.js';
import { type Books, EXTRA, MEMO, RENAMED_MEMO } from './books.js';
import type { Dialect } from './swarm.js';
import type { User } from './user.js';

export function dialectRules({ swarm }: World<Dialect>, books: Books, user: User): Rules {
  const isRest = swarm.protocol === 'rest';
  return {
    dueReads(run, truth, key) {
      const sweptFromMs =
        swarm.stamps === 'none' ? run.startMs : Math.max(run.wholeSweepAtMs, lastNightMs(run));
      // To the first sweep that lacks it, such an order looks like one that the list let slip.
      const revival = books.revivals.find((one) => one.key === key);
      if (revival && revival.atMs >= sweptFromMs && !user.hasNamedGoneFlag)
        return { sweptFromMs: -Infinity };
      // A REST list is asked by one stamp. A row with none shows only in a count that has grown.
      const row = truth.rowOf(key);
      const isCountBlind =
        swarm.count === 'none' || (books.shrankAtMs.get(row?.Company) ?? 0) >= sweptFromMs;
      const isBeyondPolls = isRest && row?.[STAMP] === null && isCountBlind;
      return { sweptFromMs, ...(!isBeyondPolls && { polledFromMs: run.startMs }) };
    },
    // A row's own address cannot say whether the row is in a filter.
    hasLookup: () =>
      !isRest || swarm.lookup === 'batch' || (swarm.lookup !== 'none' && !swarm.hasFilter),
    cap: { allowDeleteRows: 0, maxDeletePercent: swarm.maxDeletePercent },
    withoutChangedMembers(row) {
      const { [MEMO]: _, [RENAMED_MEMO]: __, [EXTRA]: ___, ...rest } = row;
      return books.hasSchemaChanged ? rest : row;
    },
  };
}
