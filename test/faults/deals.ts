import { expect } from 'vitest';
import { FakeClock, HOUR_MS } from '../support/fake-clock.js';
import { openHome } from '../support/home.js';
import type { Row } from '../support/odata/table.js';
import { expectVerdict, range } from '../support/scenario.js';
import { DealsApi, type Dialect } from './deals-api.js';

export const LONG_AGO = '2026-01-15T12:00:00.000Z';

export function deal(id: number, more: Row = {}): Row {
  return { id, name: `Deal ${id}`, amount: id * 10, updated: LONG_AGO, ...more };
}

export function deals(count: number, more: (id: number) => Row = () => ({})): Row[] {
  return range(1, count).map((id) => deal(id, more(id)));
}

export interface DealsOptions extends Dialect {
  /** @default 25 deals */
  rows?: Row[];
  /** @default by offset */
  paging?: Row;
  /** Added to the settings' `source`. */
  source?: Row;
  /** Added to the settings' `rest`. */
  rest?: Row;
  /** Added to the entity's `columns`. */
  columns?: Row;
  /** Added to the entity's settings. */
  entity?: Row;
}

/** A REST API with one list, and an empty home that copies it ten rows at a time, on one clock. */
export async function openDeals(options: DealsOptions = {}) {
  const clock = new FakeClock();
  const api = await new DealsApi(options.rows ?? deals(25), options, clock).listen();
  const settingsOf = ({ source, paging, rest, columns, entity, isCounted }: DealsOptions) => ({
    name: 'crm',
    source: {
      url: api.url,
      protocol: 'rest',
      pageSize: 10,
      ...source,
      rest: {
        rows: '/data',
        since: 'since',
        paging: { type: 'offset', sizeParameter: 'limit', ...paging },
        ...(isCounted && { count: { at: '/total' } }),
        ...rest,
      },
    },
    entities: {
      deals: {
        key: 'id',
        stamp: 'updated',
        columns: { id: 'int', name: 'string', amount: 'int', updated: 'timestamp', ...columns },
        ...entity,
      },
    },
  });
  const home = await openHome(settingsOf(options), { clock });
  const nextRun = (sweep: boolean) => {
    clock.advance(HOUR_MS);
    return home.sync({ sweep });
  };
  return {
    api,
    written: settingsOf(options),
    clock,
    home,
    poll: () => nextRun(false),
    sweep: () => nextRun(true),
    reconfigure: (changes: DealsOptions) => home.configure(settingsOf({ ...options, ...changes })),
    async expectCopy(rows = api.rows) {
      expect(await home.query('SELECT id, name, amount FROM deals ORDER BY id')).toEqual(
        rows.map(({ id, name, amount }) => ({ id, name, amount })),
      );
    },
  };
}

/** As `openDeals`, after a first run that was `ok`. */
export async function loadedDeals(options?: DealsOptions) {
  const scenario = await openDeals(options);
  expectVerdict(await scenario.home.sync(), 'ok');
  return scenario;
}
