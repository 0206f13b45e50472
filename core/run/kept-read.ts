import { DAY_MS } from '../base/clock.js';
import { isWorthResuming, pagesRead } from '../pipeline/1-read/outage.js';
import type { StepContext } from '../pipeline/context.js';
import type { OpenRead } from '../storage/read/open-read.js';
import { withdrawWrite } from '../storage/read/read-transitions.js';

/** Time to have a quota raised, and well inside the life of staged files. */
const FIRST_LOAD_KEPT_MS = 7 * DAY_MS;
/** Polls wait behind the read, so where there is a table it is not kept for long. */
const MAX_FAILURES = 3;

/** Whether this is a first load that has been read, and that the engine has begun or failed on. */
export function isKeptFirstLoad({ state, ports }: StepContext, read: OpenRead): boolean {
  const isYoung = ports.clock.nowMs() - read.startedAtMs < FIRST_LOAD_KEPT_MS;
  return !state.table && !!read.hasManifest && !!(read.suspension ?? read.load) && isYoung;
}

/** After a statement that failed and wrote nothing: keeps a long read for the next run, if it may be. */
export function keepsForEngine(context: StepContext, read: OpenRead): boolean {
  const { doubtsTables, rebuild } = context.state;
  const isWorthKeeping = isWorthResuming(read) || read.load;
  if (!read.hasManifest || !isWorthKeeping || doubtsTables || rebuild) return false;
  const pages = pagesRead(read);
  const failures = read.suspension?.pages === pages ? read.suspension.failures + 1 : 1;
  read.suspension = { pages, failures };
  if (failures > MAX_FAILURES && !isKeptFirstLoad(context, read)) return false;
  // The next run stores a new statement, since this one's token leads to its failure for good.
  if (read.write) withdrawWrite(read);
  return true;
}

export function keptAdvice({ ports }: StepContext): string {
  const kept = 'What was read is kept, and the next run tries again without reading it again.';
  return ports.objects.isLocal
    ? kept
    : `${kept} If Athena ran out of time, raise its "DML query timeout" in Service Quotas. If it passed the scan limit, raise \`scanLimitGb\`.`;
}
