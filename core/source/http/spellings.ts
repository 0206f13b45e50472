import { bytesOf, layersOf, type Span } from './escapes.js';

/** From this length on, text that is nearly the secret, as in another case, is no chance. */
const UNMISTAKABLE_LENGTH = 16;
const GRAM_LENGTH = 4;
/** The shortest needle that is found by its grams. Shorter ones are looked for one by one. */
const MIN_INDEXED_LENGTH = 8;
const STRIDE = MIN_INDEXED_LENGTH - GRAM_LENGTH + 1;

/** One spelling of a secret, as bytes. */
export interface Needle<Owner> {
  readonly owner: Owner;
  readonly text: string;
  readonly isHex?: true;
  /** Set for base64: how many bytes of its first group precede the secret. */
  readonly base64?: { readonly leadBytes: number; readonly secret: Buffer };
}

export interface Echo<Owner> extends Span {
  readonly owner: Owner;
  /** Empty for plain text. Otherwise what `respelled` needs to write another secret the same way. */
  readonly spelling: string;
}

/** The spellings that taking off escapes would not reveal. */
export function needlesOf<Owner>(secret: string, owner: Owner): Needle<Owner>[] {
  const inUrl = encodeURIComponent(secret.toWellFormed());
  const inJson = JSON.stringify(secret).slice(1, -1);
  // A header loses the spaces that were pasted around a token.
  const plain = [secret, secret.trim(), secret.replaceAll(' ', '+'), secret.replaceAll('+', ' ')]
    .flatMap((text) => [text, text.replace(/(?<=.{16})=+$/, '')])
    .flatMap((text) => [bytesOf(text), text])
    // A secret that holds `%41` loses it along with the escapes around it.
    .flatMap(layersOf);
  const encoded = [secret, inUrl, inJson, inJson.replaceAll('/', '\\/')];
  return [
    ...[...new Set(plain)].map((text) => ({ owner, text })),
    { owner, text: Buffer.from(secret).toString('hex'), isHex: true as const },
    ...[...new Set(encoded)].flatMap((text) => base64Needles(Buffer.from(text), owner)),
  ].filter(({ text }) => text !== '');
}

/** Base64 spells the same bytes in three ways, by where in a group of three they start. */
function base64Needles<Owner>(bytes: Buffer, owner: Owner): Needle<Owner>[] {
  return [0, 1, 2].flatMap((leadBytes) => {
    const padded = Buffer.concat([Buffer.alloc(leadBytes), bytes]);
    const ownPart = (text: string) =>
      text.slice(Math.ceil((leadBytes * 4) / 3), Math.floor((padded.length * 4) / 3));
    const texts = new Set([padded.toString('base64'), padded.toString('base64url')].map(ownPart));
    const base64 = { leadBytes, secret: bytes };
    return [...texts]
      .filter(({ length }) => length >= GRAM_LENGTH)
      .map((text) => ({ owner, text, base64 }));
  });
}

/** A base64 echo takes in the groups that it shares with its neighbours, whose bytes it notes. */
function echoAt<Owner>(text: string, at: number, needle: Needle<Owner>): Echo<Owner>[] {
  const { owner, base64 } = needle;
  const bare = { owner, start: at, end: at + needle.text.length };
  if (!base64) return [{ ...bare, spelling: needle.isHex ? 'hex' : '' }];
  const { leadBytes, secret } = base64;
  const upToBytes = leadBytes + secret.length;
  const start = Math.max(0, at - Math.ceil((leadBytes * 4) / 3));
  const groups = text.slice(start, start + Math.ceil(upToBytes / 3) * 4);
  const [written = ''] = /^[\w+/-]*/.exec(groups) ?? [];
  const bytes = Buffer.from(written, 'base64');
  if (!secret.equals(bytes.subarray(leadBytes, upToBytes))) {
    return needle.text.length < UNMISTAKABLE_LENGTH ? [] : [{ ...bare, spelling: 'base64..' }];
  }
  const around = [bytes.subarray(0, leadBytes), bytes.subarray(upToBytes)];
  const alphabet = /[+/]/.test(written) ? 'base64' : 'base64url';
  const spelling = [alphabet, ...around.map((part) => part.toString('hex'))].join('.');
  return [{ owner, start, end: start + written.length, spelling }];
}

export function respelled(secret: string, spelling: string): string {
  const [encoding, before = '', after = ''] = spelling.split('.');
  if (encoding !== 'hex' && encoding !== 'base64' && encoding !== 'base64url') return secret;
  const parts = [Buffer.from(before, 'hex'), Buffer.from(secret), Buffer.from(after, 'hex')];
  return Buffer.concat(parts).toString(encoding).replace(/=+$/, '');
}

/** Sixteen bits of four characters, whatever their case. */
function gramAt(text: string, at: number): number {
  const gram =
    (text.charCodeAt(at) << 21) ^
    (text.charCodeAt(at + 1) << 14) ^
    (text.charCodeAt(at + 2) << 7) ^
    text.charCodeAt(at + 3);
  return Math.imul(gram | 0x4081020, 0x9e3779b1) >>> 16;
}

/** Finds many needles in one pass that looks at every fifth place, since each page goes through it. */
export class Needles<Owner> {
  readonly #short: Needle<Owner>[] = [];
  readonly #isGram = new Uint8Array(2 ** 16);
  readonly #byGram = new Map<number, { needle: Needle<Owner>; offset: number }[]>();

  constructor(needles: readonly Needle<Owner>[]) {
    for (const needle of needles) {
      if (needle.text.length < MIN_INDEXED_LENGTH) this.#short.push(needle);
      else for (let offset = 0; offset < STRIDE; offset++) this.#index(needle, offset);
    }
  }

  #index(needle: Needle<Owner>, offset: number): void {
    const gram = gramAt(needle.text, offset);
    this.#isGram[gram] = 1;
    this.#byGram.set(gram, [...(this.#byGram.get(gram) ?? []), { needle, offset }]);
  }

  echoesIn(text: string): Echo<Owner>[] {
    const echoes: Echo<Owner>[] = [];
    const isGram = this.#isGram;
    for (let at = 0; at + GRAM_LENGTH <= text.length; at += STRIDE) {
      const gram = gramAt(text, at);
      if (isGram[gram] === 0) continue;
      for (const { needle, offset } of this.#byGram.get(gram) ?? []) {
        if (standsAt(text, at - offset, needle)) echoes.push(...echoAt(text, at - offset, needle));
      }
    }
    for (const needle of this.#short) {
      for (let at = text.indexOf(needle.text); at >= 0; at = text.indexOf(needle.text, at + 1)) {
        // So short a secret inside a word is chance, and a password of `1` is inside thousands.
        const neighbours = text.charAt(at - 1) + text.charAt(at + needle.text.length);
        if (needle.base64 || !/\w/.test(neighbours)) echoes.push(...echoAt(text, at, needle));
      }
    }
    return echoes;
  }
}

function standsAt(text: string, at: number, { text: sought, base64 }: Needle<unknown>): boolean {
  if (at < 0) return false;
  if (base64 || sought.length < UNMISTAKABLE_LENGTH) return text.startsWith(sought, at);
  return text.slice(at, at + sought.length).toLowerCase() === sought.toLowerCase();
}
