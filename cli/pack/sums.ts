import { createHash, type Hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';

/** The SHA-256 of each file, by its path in the pack. */
export type Sums = ReadonlyMap<string, string>;

/** As `sha256sum` writes them. There is one spelling, so a change to any byte of it shows. */
export function sumsText(sums: Sums): string {
  return [...sums.keys()]
    .sort()
    .map((path) => `${sums.get(path)}  ${path}\n`)
    .join('');
}

/** Skips what it cannot read, which `sumsText` then does not give back. */
export function parseSums(text: string): Sums {
  const lines = [...text.matchAll(/^([0-9a-f]{64}) {2}(.+)$/gm)];
  return new Map(lines.map(([, hash = '', path = '']) => [path, hash]));
}

export async function hashOfFile(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}

/** Hashes files as they are written, piece by piece. */
export class RunningSums {
  readonly #hashes = new Map<string, Hash>();

  add(path: string, content: Uint8Array | string): void {
    this.#hashes.set(path, (this.#hashes.get(path) ?? createHash('sha256')).update(content));
  }

  finish(): Map<string, string> {
    return new Map([...this.#hashes].map(([path, hash]) => [path, hash.digest('hex')]));
  }
}
