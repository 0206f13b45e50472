import type { Verdict } from '../../core/base/outcome.js';

export const EXIT_CODES: Readonly<Record<Verdict | 'badUsage', number>> = {
  ok: 0,
  failed: 1,
  refused: 1,
  badUsage: 2,
  degraded: 3,
  skipped: 3,
};
