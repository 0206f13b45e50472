/**
 * `$metadata` and the documents that it references travel, and are stored, as one run of bytes:
 * each document as served, with a comment line before every one but the first.
 */
const MARK = '\n<!-- truecopy:reference ';
const MARK_END = ' -->\n';

/** An `edmx:Reference`: the number of the document that holds it, and its address as written. */
export interface Reference {
  readonly from: number;
  readonly uri: string;
}

/** What came of following a reference. The bytes are empty if it gave no new document. */
export interface Followed extends Reference {
  readonly bytes: Uint8Array;
  /** Why it was not read, as the end of a sentence about the document. */
  readonly problem?: string;
  /** Set where it may be read the next time. */
  readonly mayPass?: boolean;
}

export function withFollowed(metadata: Uint8Array, followed: readonly Followed[]): Uint8Array {
  const parts = followed.flatMap(({ bytes, ...facts }) => [
    Buffer.from(MARK + JSON.stringify(facts).replaceAll('--', '-\\u002d') + MARK_END),
    bytes,
  ]);
  return Buffer.concat([metadata, ...parts]);
}

export function splitDocuments(metadata: Uint8Array): { main: Uint8Array; followed: Followed[] } {
  const bytes = Buffer.from(metadata.buffer, metadata.byteOffset, metadata.byteLength);
  const markAfter = (start: number) => {
    const at = bytes.indexOf(MARK, start);
    return at < 0 ? bytes.length : at;
  };
  const mainEnd = markAfter(0);
  const followed: Followed[] = [];
  for (let at = mainEnd; at < bytes.length; ) {
    const factsEnd = bytes.indexOf(MARK_END, at);
    const facts = JSON.parse(bytes.toString('utf8', at + MARK.length, factsEnd));
    at = markAfter(factsEnd + MARK_END.length);
    followed.push({ ...facts, bytes: bytes.subarray(factsEnd + MARK_END.length, at) });
  }
  return { main: bytes.subarray(0, mainEnd), followed };
}
