import type { Home } from './home.js';

/** Copies what is under these prefixes. */
export async function backUp(home: Home, ...prefixes: string[]) {
  const listed = async () => (await Promise.all(prefixes.map(home.listObjects))).flat();
  const copies = new Map<string, Uint8Array>();
  for (const key of await listed()) copies.set(key, await home.objects.get(key));
  const copyOver = async () => {
    for (const [key, bytes] of copies) await home.objects.put(key, bytes);
  };
  return {
    /** Leaves newer files where they are. */
    copyOver,
    async replace() {
      for (const key of await listed()) await home.removeObject(key);
      await copyOver();
    },
  };
}

export async function lose(home: Home, ...prefixes: string[]): Promise<void> {
  for (const prefix of prefixes) {
    for (const key of await home.listObjects(prefix)) await home.removeObject(key);
  }
}

/** Flips the lowest bit of the byte after `after`, or of the middle one. Resolves to the undo. */
export async function flipBit(home: Home, key: string, after?: string) {
  const whole = Buffer.from(await home.objects.get(key));
  const flipped = Buffer.from(whole);
  if (after && !whole.includes(after)) throw new Error(`${key} does not hold ${after}.`);
  flipped[after ? whole.indexOf(after) + after.length : whole.length >> 1] ^= 1;
  await home.objects.put(key, flipped);
  return () => home.objects.put(key, whole);
}
