import { z } from 'zod';
import type { CheckOutcome } from '../../base/outcome.js';
import type { ObjectStore } from '../../base/ports.js';
import { getDocument, putDocument, withMembers } from '../documents.js';
import { LAST_CHECKS_KEY } from '../layout.js';

interface StoredChecks {
  readonly runId: string;
  readonly checkedAt: string;
  readonly checks: readonly CheckOutcome[];
}

export function lastChecks(objects: ObjectStore): Promise<StoredChecks | undefined> {
  const checks = z.array(z.object({ check: z.string(), problems: z.array(z.object({})) }));
  return getDocument<StoredChecks>(objects, LAST_CHECKS_KEY, withMembers({ checks }));
}

export function storeChecks(objects: ObjectStore, checks: StoredChecks): Promise<void> {
  return putDocument(objects, LAST_CHECKS_KEY, checks);
}
