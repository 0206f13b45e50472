import { SettingsError } from '../../base/errors.js';
import type { KeyParts } from '../../base/exchange.js';
import type { KeySamples } from '../../storage/read/cursor.js';

const MAX_KEY_SAMPLES = 32;

export function sampleKey(landmarks: KeySamples, pages: number, key: KeyParts): void {
  if (pages % landmarks.pagesApart !== 0 || key.includes(null)) return;
  if (landmarks.keys.push(key) < MAX_KEY_SAMPLES) return;
  landmarks.keys = landmarks.keys.filter((_, index) => index % 2 === 1);
  landmarks.pagesApart *= 2;
}

export function isSameKey(key: KeyParts | undefined, other: KeyParts | undefined): boolean {
  return !!key && !!other && key.every((part, at) => part === other[at]);
}

/** `keys` are in the order served. A source that ignores a slice's end serves all later slices too. */
export function checkWithinKeys(upTo: KeyParts, keys: readonly (KeyParts | undefined)[]): void {
  const isEnd = (key: KeyParts | undefined) => isSameKey(key, upTo);
  if (isEnd(keys.at(-1)) || !keys.some(isEnd)) return;
  throw new SettingsError(
    `Asked for the keys up to ${upTo.join(', ')}, the source sent later ones too. Correct \`rest.keyRange.upTo\`, or set \`parallel: 1\` and no \`splitAt\`.`,
  );
}
