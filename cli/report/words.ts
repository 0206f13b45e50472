import { DateTime } from 'luxon';
import type { Proof } from '../../core/base/outcome.js';
import { meaningOf } from '../../core/base/problems.js';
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

/** Of the open items that no run reports. */
const ITEM_TITLES: Partial<Record<OpenItem['code'], string>> = {
  'never-synced': 'Not loaded yet',
  'verify-different': 'The last check found wrong rows',
  'schedule-off': 'No run is scheduled',
};

export function problemTitle(code: OpenItem['code']): string {
  return ITEM_TITLES[code] ?? meaningOf(code).title ?? code;
}

export function timeIn(
  zone: string,
  time: string | null | undefined,
  format = 'd LLL yyyy, HH:mm',
) {
  return time ? DateTime.fromISO(time, { zone, locale: 'en' }).toFormat(format) : 'Never';
}
