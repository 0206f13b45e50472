import { expect, it } from 'vitest';
import { meaningOf, PROBLEM_CODES } from '../../core/base/problems.js';
import { textOf } from './examples.js';

const VERDICT_OF_SECTION = {
  'Urgent: wrong rows may be in use': 'failed',
  'The entity failed': 'failed',
  'The sweep was refused': 'refused',
  'The entity is degraded': 'degraded',
  'The copy is stale': 'degraded',
  'The entity was skipped': 'skipped',
};

const sections = textOf('docs/runbook.md').split(/^## /m);

it.each(PROBLEM_CODES)('files %s under the verdict that the table of problems gives it', (code) => {
  const [title] = sections.find((text) => text.includes(`\n### ${code}\n`))?.split('\n') ?? [];
  const { verdict, isUrgent } = meaningOf(code);
  expect(title.startsWith('Urgent')).toBe(isUrgent);
  if (title === 'Problems of close and verify')
    expect(['close-refused', 'not-compared']).toContain(code);
  else expect(verdict.split('-')).toContain(VERDICT_OF_SECTION[title]);
});
