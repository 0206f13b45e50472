import { parentPort } from 'node:worker_threads';
import { simulate } from './simulate.js';
import type { Order } from './workers.js';
import { Database } from './world/database.js';

const database = await Database.open();

parentPort?.on('message', async (order: Order | 'close') => {
  if (order === 'close') {
    await database.close();
    parentPort?.close();
    return;
  }
  const { trace: _, ...result } = await simulate(order.seed, database, order);
  parentPort?.postMessage(result);
});
