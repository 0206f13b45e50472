import type { Problem } from '../../base/outcome.js';
import { counted } from '../../base/wording.js';

const MAX_LISTED = 500;
const MIN_LISTED_PER_SLICE = 20;
const MAX_REASON_CHARACTERS = 400;

/** Rows that could not be typed. Raw holds the rows themselves. */
export interface DeadLetters {
  /** Reason by key. */
  listed: Record<string, string>;
  /** Those past the list's bound. Only a whole sweep can show that they are mended. */
  unlisted: number;
}

export const noDeadLetters = (): DeadLetters => ({ listed: {}, unlisted: 0 });

export function countDeadLetters(letters: DeadLetters): number {
  return Object.keys(letters.listed).length + letters.unlisted;
}

/** The slices of a read share the list's bound, though each keeps a few. */
export function addDeadLetter(
  letters: DeadLetters,
  { key, reason }: DeadLetter,
  sliceCount = 1,
): void {
  const maxListed = Math.max(MIN_LISTED_PER_SLICE, MAX_LISTED / sliceCount);
  const hasRoom = letters.unlisted === 0 && Object.keys(letters.listed).length < maxListed;
  if (hasRoom || key in letters.listed)
    letters.listed[key] = reason.slice(0, MAX_REASON_CHARACTERS);
  else letters.unlisted++;
}

export function joinDeadLetters(all: readonly DeadLetters[]): DeadLetters {
  const joined = noDeadLetters();
  for (const { listed } of all) {
    for (const [key, reason] of Object.entries(listed)) addDeadLetter(joined, { key, reason });
  }
  for (const { unlisted } of all) joined.unlisted += unlisted;
  return joined;
}

/** After a read of some of the rows, which cannot show that the unlisted ones are mended. */
export function updateDeadLetters(
  earlier: DeadLetters,
  found: DeadLetters,
  cleared: readonly string[],
): DeadLetters {
  const listed = { ...earlier.listed };
  for (const key of cleared) delete listed[key];
  const joined = joinDeadLetters([
    { listed, unlisted: 0 },
    { ...found, unlisted: 0 },
  ]);
  return { ...joined, unlisted: Math.max(joined.unlisted, earlier.unlisted, found.unlisted) };
}

export function deadLetterProblems(subject: string, letters: DeadLetters): Problem[] {
  const count = countDeadLetters(letters);
  if (count === 0) return [];
  const [key, reason] = Object.entries(letters.listed)[0] ?? [];
  const example = key ? ` Key ${key}: ${reason}` : '';
  return [
    {
      code: 'dead-letters',
      message:
        `${counted(count, 'row')} of ${subject} could not be typed; the copy keeps any earlier version.` +
        `${example} \`truecopy dead-letters\` lists them.`,
    },
  ];
}

export interface DeadLetter {
  readonly key: string;
  readonly reason: string;
}
