import { hash } from 'node:crypto';

/** A checksum of a set of hashes that does not depend on their order. */
export type Digest = [number, number, number, number];

export const emptyDigest = (): Digest => [0, 0, 0, 0];

/** 132 bits of SHA-256. */
export function contentHash(content: string | Uint8Array): string {
  return hash('sha256', content, 'base64url').slice(0, 22);
}

export function addToDigest(digest: Digest, rowHash: string): void {
  for (let lane = 0; lane < 4; lane++) {
    const at = lane * 4;
    const word =
      rowHash.charCodeAt(at) |
      (rowHash.charCodeAt(at + 1) << 7) |
      (rowHash.charCodeAt(at + 2) << 14) |
      (rowHash.charCodeAt(at + 3) << 21);
    digest[lane] = ((digest[lane] as number) + word) | 0;
  }
}

export function digestText(...digests: readonly Digest[]): string {
  return emptyDigest()
    .map((_, lane) => digests.reduce((sum, digest) => (sum + (digest[lane] as number)) | 0, 0))
    .join(' ');
}
