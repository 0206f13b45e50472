import { setTimeout } from 'node:timers/promises';
import { refusal } from './odata/exchange.js';
import type { ODataServer } from './odata-server.js';

/** Holds each answer a moment, so that requests overlap. Beyond `allowed`, they get `status`. */
export function watchAtOnce(server: ODataServer, allowed = Infinity, status = 429) {
  const seen = { underWay: 0, most: 0, refused: 0 };
  server.use(async (_, answer) => {
    if (seen.underWay >= allowed) {
      seen.refused++;
      return refusal(status, 'Too many at once.');
    }
    seen.most = Math.max(seen.most, ++seen.underWay);
    await setTimeout(10);
    seen.underWay--;
    return answer();
  });
  return seen;
}
