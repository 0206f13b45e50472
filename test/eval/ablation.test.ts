import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { CUTS } from '../../eval/ablation/guards.js';
import { applyCut } from '../../eval/ablation/load-without.js';

it.each(Object.entries(CUTS))('finds the code of %s in the pipeline', (_, cuts) => {
  for (const cut of cuts) {
    const source = readFileSync(new URL(`../../${cut[0]}`, import.meta.url), 'utf8');
    expect(applyCut(source, cut)).not.toBe(source);
  }
});

it.each(['if (isLate) return;', 'if (isDue) a(); if (isDue) b();'])(
  'refuses a cut that does not fit `%s`',
  (source) => {
    expect(() => applyCut(source, ['core/a.ts', 'if (isDue)', 'if (false)'])).toThrow('core/a.ts');
  },
);
