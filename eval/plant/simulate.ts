import { DAY_MS, MINUTE_MS } from '../../core/base/clock.js';
import type { Mess } from '../mess.js';
import { Random } from '../random.js';
import { isWorkday, nextWorkday, OPENING_MS, timeAt } from './calendar.js';
import { CUSTOMER_COUNT, type Part, writeCatalogue } from './catalogue.js';
import { History } from './history.js';
import { Journal } from './journal.js';
import { type Job, ShopFloor } from './shop-floor.js';
import { ORDER_LINES, ORDERS, PLANT_TABLES } from './tables.js';

export const PLANT_DAYS = 90;

const NOTES = [null, null, null, 'Rush', 'Call first, then deliver to "Gate 2"', 'Certs\nneeded'];

interface Order {
  readonly day: number;
  readonly atMs: number;
  readonly customerId: number;
  readonly note: string | null;
  readonly lines: readonly Omit<Job, 'number' | 'line'>[];
}

/** Prices are quoted from standard cost. */
function quoteLine(part: Part, random: Random): Order['lines'][number] {
  const quantity = random.integer(2, 16) * 5;
  const labourCents = part.routing.reduce((sum, step) => {
    const centihours = step.setupCentihours / quantity + step.pieceCentihours;
    return sum + (centihours * step.centres[0].hourlyRateCents) / 100;
  }, 0);
  return {
    part,
    quantity,
    unitPriceCents: Math.round((part.materialCents + labourCents) * random.between(1.25, 1.5)),
    centres: part.routing.map((step) => random.pick(step.centres)),
  };
}

/** Takes orders and sees them through the shop. */
class Office {
  readonly #journal: Journal;
  readonly #floor: ShopFloor;
  #lastOrderId = 5000;
  #lastJobId = 10_000;

  constructor(journal: Journal, floor: ShopFloor) {
    this.#journal = journal;
    this.#floor = floor;
  }

  fulfil(order: Order, splitPercent: number, random: Random): void {
    const { OrderId, jobs } = this.#enter(order);
    const shippedMs = jobs.map((job) => {
      const batches = random.chance(splitPercent) ? this.#split(job, order.atMs) : [job];
      const finishedMs = batches.map((batch) => this.#floor.work(batch, order.day, random));
      const ShippedAt = Math.max(...finishedMs) + random.integer(20, 120) * MINUTE_MS;
      this.#journal.save(ShippedAt, ORDER_LINES, { ...job.line, ShippedAt });
      return ShippedAt;
    });
    this.#journal.save(Math.max(...shippedMs), ORDERS, { OrderId, Status: 'shipped' });
  }

  enterTwice(order: Order, random: Random): void {
    const atMs = order.atMs + random.integer(2, 30) * MINUTE_MS;
    const { OrderId, jobs } = this.#enter({ ...order, atMs, lines: order.lines.slice(0, 1) });
    const cancelledMs = timeAt(nextWorkday(order.day), random.between(7, 9));
    this.#journal.save(cancelledMs, ORDERS, { OrderId, Status: 'cancelled' });
    for (const job of jobs) {
      this.#journal.save(cancelledMs, ORDER_LINES, { ...job.line, IsCancelled: true });
      this.#floor.cancel(job, cancelledMs);
    }
  }

  #enter({ day, atMs, customerId, note, lines }: Order): { OrderId: number; jobs: Job[] } {
    const OrderId = ++this.#lastOrderId;
    this.#journal.save(atMs, ORDERS, {
      OrderId,
      CustomerId: customerId,
      OrderedAt: atMs,
      DueDate: timeAt(day + 14, 0),
      Status: 'open',
      Note: note,
    });
    const jobs = lines.map((quote, index) => {
      const line = { OrderId, LineNumber: index + 1 };
      const job = { ...quote, line, number: `J${++this.#lastJobId}` };
      this.#journal.save(atMs, ORDER_LINES, {
        ...line,
        PartNumber: job.part.number,
        Quantity: job.quantity,
        UnitPrice: job.unitPriceCents,
        IsCancelled: false,
      });
      this.#floor.release(job, atMs + 15 * MINUTE_MS);
      return job;
    });
    return { OrderId, jobs };
  }

  #split(job: Job, orderedMs: number): Job[] {
    const moved = Math.floor(job.quantity / 2);
    const batches = [
      { ...job, quantity: job.quantity - moved },
      { ...job, quantity: moved, number: `${job.number}-1` },
    ];
    for (const batch of batches) this.#floor.release(batch, orderedMs + 180 * MINUTE_MS);
    return batches;
  }
}

/** A sheet-metal shop's every write, from the day it opens. */
export function simulatePlant(
  seed: number,
  mess: Mess,
  days = PLANT_DAYS,
  tables = PLANT_TABLES,
): History {
  const journal = new Journal();
  const parts = writeCatalogue(journal, days, new Random(seed, 'catalogue'));
  const floor = new ShopFloor(journal);
  const office = new Office(journal, floor);
  const sales = new Random(seed, 'sales');
  const slips = new Random(seed, 'slips');
  for (let day = 0; day < days; day++) {
    const orderCount = isWorkday(day) ? sales.integer(7, 13) : 0;
    const hours = Array.from({ length: orderCount }, () => sales.between(8, 17));
    for (const hour of hours.sort((a, b) => a - b)) {
      const order = {
        day,
        atMs: timeAt(day, hour),
        customerId: sales.integer(1, CUSTOMER_COUNT),
        note: sales.pick(NOTES),
        lines: Array.from({ length: sales.integer(1, 3) }, () =>
          quoteLine(sales.pick(parts), sales),
        ),
      };
      office.fulfil(order, mess.splitJobs?.percent ?? 0, new Random(seed, 'work', order.atMs));
      if (slips.chance(mess.duplicateOrders?.percent ?? 0)) office.enterTwice(order, slips);
    }
  }
  floor.postTimesheets();
  const span = { startMs: OPENING_MS, endMs: OPENING_MS + days * DAY_MS };
  const changes = journal.commit(span.endMs, mess, new Random(seed, 'commits'));
  return new History(tables, changes, span);
}
