import { Random } from '../../random.js';

/** What befalls our own storage, clock and settings between two runs. */
export const ACCIDENTS = ['restores', 'flipped-bits', 'lost-files', 'wrong-clock'] as const;

export type Accident = (typeof ACCIDENTS)[number];

const SEEDS_WITH_ACCIDENTS_PERCENT = 35;

/** `keepsMore` asks for a history or a close, which are what most accidents could spoil. */
export function drawAccidents(seed: number): { accidents: Accident[]; keepsMore: boolean } {
  const random = new Random(seed, 'accidents');
  if (!random.chance(SEEDS_WITH_ACCIDENTS_PERCENT)) return { accidents: [], keepsMore: false };
  const surely = random.pick(['restores', ...ACCIDENTS]);
  const accidents = ACCIDENTS.filter((accident) => random.chance(25) || accident === surely);
  return { accidents, keepsMore: random.chance(50) };
}
