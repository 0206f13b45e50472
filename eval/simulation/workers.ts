import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Guard } from '../ablation/guards.js';
import type { SeedResult } from './simulate.js';

export interface Order {
  readonly seed: number;
  readonly without?: Guard;
}

export type Summary = Omit<SeedResult, 'trace'>;

/** Each of `count` threads takes the next order as it comes free, until there is none. */
export async function runInWorkers(
  count: number,
  nextOrder: () => Order | undefined,
  onResult: (seed: number, result: Summary) => void,
): Promise<void> {
  const work = async () => {
    const worker = new Worker(new URL('./worker.js', import.meta.url));
    for (let order = nextOrder(); order; order = nextOrder()) {
      worker.postMessage(order);
      const [result] = await once(worker, 'message');
      onResult(order.seed, result);
    }
    worker.postMessage('close');
    await once(worker, 'exit');
  };
  await Promise.all(Array.from({ length: count }, work));
}
