/** Where everything stands in a pack. Files of raw keep their keys. docs/evidence-packs.md describes them. */

/** A check makes every file but the page again byte for byte, so any change to one needs a new format. */
export const PACK_FORMAT = 1;

export const INDEX_FILE = 'pack.json';
export const PAGE_FILE = 'evidence.html';
export const SUMS_FILE = 'SHA256SUMS';
export const SIGNATURE_FILE = 'SHA256SUMS.sig';
export const SIGNER_FILE = 'signer.pem';

/** The files that come out of the tables. Every other is worked out from them and from raw. */
export const TABLE_FILES = ['reported', 'adjustments', 'deletes'] as const;
export type PackTable = (typeof TABLE_FILES)[number];

const stemOf = (segmentKey: string) => segmentKey.replace(/\.gz$/, '');

export const packLayout = {
  table: (view: string, name: PackTable | 'totals') => `reports/${view}/${name}.csv`,
  trace: (view: string) => `reports/${view}/trace.jsonl`,
  hashList: (segmentKey: string) => `${stemOf(segmentKey)}.hashes`,
  /** `line` is that of the hash list, from 1. */
  response: (segmentKey: string, line: number) => `${stemOf(segmentKey)}.${line}.response`,
};
