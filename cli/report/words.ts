import { DateTime } from 'luxon';
import type { Proof } from '../../core/base/outcome.js';
import type { OpenItem } from '../../core/monitor/health/open-items.js';
import { NOT_PROVEN } from '../../core/monitor/health/proof.js';
import type { Health } from '../../core/monitor/health/status.js';

/** For a reader who knows the business and not the pipeline. */
export const VERDICT_WORDS: Record<
  Health,
  Record<'sign' | 'label' | 'headline' | 'explanation', string>
> = {
  ok: {
    sign: '✓',
    label: 'OK',
    headline: 'The copy is in order',
    explanation: 'Every table is up to date, its last run did its whole job, and nothing is open.',
  },
  degraded: {
    sign: '▲',
    label: 'Degraded',
    headline: 'The copy needs attention',
    explanation:
      'Some figures may be out of date or incomplete until the points below are cleared.',
  },
  refused: {
    sign: '■',
    label: 'Deletes held',
    headline: 'Deletes are waiting for a decision',
    explanation:
      'The source left out more rows than can be taken on trust. They stay in the copy until the source shows them again or someone approves their deletion.',
  },
  different: {
    sign: '≠',
    label: 'Differs',
    headline: 'The copy differs from the source',
    explanation:
      'The last cell-by-cell check found wrong rows. Do not rely on those tables until a new check finds none.',
  },
  failed: {
    sign: '✕',
    label: 'Failed',
    headline: 'A run or a business rule has failed',
    explanation: 'Read the points below before you rely on the figures.',
  },
};

export const PROOF_WORDS: Record<Proof, string> = {
  proven: 'proven complete',
  unproven: NOT_PROVEN,
};

const PROBLEM_TITLES: Partial<Record<OpenItem['code'], string>> = {
  'bad-settings': 'The settings do not fit the source',
  'sign-in-failed': 'The source refused the sign-in',
  'source-failed': 'The source could not be read',
  'engine-failed': 'The database failed',
  'run-failed': 'A run did not finish',
  'schema-changed': 'A column changed at the source',
  'table-missing': 'The stored table is missing',
  'raw-damaged': 'A stored record is damaged',
  'preflight-failed': 'The database did not see every row read',
  'audit-failed': 'Rows left that were not confirmed as deleted',
  'deletes-refused': 'Too many rows were missing, so none was deleted',
  'deletes-unconfirmed': 'Missing rows could not be confirmed as deleted',
  'short-sweep': 'A full read came back short',
  'counts-differ': 'Row counts did not tie',
  'sweep-overdue': 'The full read is overdue',
  'dead-letters': 'Some rows hold values that cannot be stored',
  'duplicate-keys': 'Some rows share a key',
  'column-lost': 'A column is no longer sent',
  'values-cut': 'Some lists were sent in part',
  'polls-missed-changes': 'Changes arrived late',
  'not-ready': 'The copy was not ready on time',
  'lag-exceeded': 'The copy is out of date',
  restated: 'A closed period changed by more than its limit',
  'periods-differ': 'The figures of a closed period do not tie',
  'check-failed': 'A business rule was broken',
  'active-count-differs': 'The count of active rows differs from the source',
  'never-synced': 'Not loaded yet',
  'verify-different': 'The last check found wrong rows',
  'schedule-off': 'No run is scheduled',
};

export function problemTitle(code: OpenItem['code']): string {
  return PROBLEM_TITLES[code] ?? code;
}

export function timeIn(
  zone: string,
  time: string | null | undefined,
  format = 'd LLL yyyy, HH:mm',
) {
  return time ? DateTime.fromISO(time, { zone, locale: 'en' }).toFormat(format) : 'Never';
}
