import { isoTime } from '../../base/clock.js';
import type { Problem, ProblemCode } from '../../base/outcome.js';
import { counted } from '../../base/wording.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { EntityState } from '../../storage/state/entity.js';
import type { Verification } from '../../storage/verify/result.js';
import { lostColumnsOf } from './approve.js';

/** Something that keeps the copy from being `ok`. */
export interface OpenItem {
  readonly code: ProblemCode | 'never-synced' | 'verify-different' | 'schedule-off';
  readonly message: string;
  /** What clears it, once any cause that the message names is mended. */
  readonly command: string;
}

/** Only a sweep can show that these are over. */
const CLEARED_BY_SWEEP: readonly ProblemCode[] = [
  'active-count-differs',
  'audit-failed',
  'counts-differ',
  'dead-letters',
  'deletes-refused',
  'deletes-unconfirmed',
  'duplicate-keys',
  'not-ready',
  'short-sweep',
  'sweep-overdue',
  'values-cut',
];

/** These come and go with the clock, so what a run said of them is out of date. */
const LAPSES: readonly ProblemCode[] = ['not-ready', 'lag-exceeded'];

export function openItemOf(
  { code, message }: Problem,
  { view }: EntitySettings,
  state: EntityState,
): OpenItem {
  const needsApproval = Object.values(state.companies).some(
    ({ refusal, approved }) =>
      refusal && !approved?.some(({ folder }) => folder === refusal.list.folder),
  );
  const item = (words: string) => ({ code, message, command: `truecopy ${words}` });
  const isAboutDeletes = code === 'deletes-refused' || code === 'deletes-unconfirmed';
  const isUndecided = code === 'column-lost' && lostColumnsOf(state).length > 0;
  if ((isAboutDeletes && needsApproval) || isUndecided) return item(`approve ${view}`);
  if (code === 'table-missing' || code === 'periods-differ')
    return item(`rebuild --entity ${view}`);
  return item(`sync${CLEARED_BY_SWEEP.includes(code) ? ' --sweep' : ''} --entity ${view}`);
}

/** What the last sync left open. A rebuild or a close since then has replaced some of its messages. */
export function problemsOfLastSync({ lastSync, lastOutcome }: EntityState): Problem[] {
  const codes = [...new Set(lastSync?.codes)].filter((code) => !LAPSES.includes(code));
  return codes.flatMap((code) => {
    const told = lastOutcome?.problems.filter((problem) => problem.code === code) ?? [];
    if (told.length > 0) return told;
    const message = `The last sync ended with ${code}. The next one shows whether that is over.`;
    return { code: code === 'table-missing' ? 'run-failed' : code, message };
  });
}

export function stoppedRunProblems({ run }: EntityState, nowMs: number, isIdle = false): Problem[] {
  if (!run || (!isIdle && nowMs < run.leaseExpiresAtMs)) return [];
  const fate = isIdle ? 'died: its process has stopped' : 'has stopped saving its progress';
  const message = `Run ${run.runId}, begun ${isoTime(run.startedAtMs)}, ${fate}. Nothing is lost: the next run goes on from its last checkpoint.`;
  return [{ code: 'run-failed', message }];
}

export function verifyItems({ view }: EntitySettings, found: Verification | undefined): OpenItem[] {
  if (found?.verdict !== 'different') return [];
  const list = found.differencesAt ? ` They are listed in ${found.differencesAt}.` : '';
  const message =
    `The last comparison with the source found ${counted(found.wrongRows, 'wrong row')}.${list} ` +
    `First mend them with \`truecopy sync --sweep --entity ${view}\`, or with ` +
    `\`truecopy rebuild --entity ${view}\` if the table was changed by hand.`;
  return [{ code: 'verify-different', message, command: `truecopy verify --entity ${view}` }];
}
