/** Where everything is stored, in a folder or a bucket. docs/storage.md describes the formats. */

/** The version of every stored format. A release opens all versions up to its own. */
export const FORMAT_VERSION = 2;

export const STATES_PREFIX = 'state/entities/';
export const VERIFIED_PREFIX = 'state/verified/';
export const LAST_CHECKS_KEY = 'state/checks.json';
export const DAILY_EMAIL_KEY = 'state/daily-email.json';

const numbered = (value: number, digits = 6) => String(value).padStart(digits, '0');

export const firstTableOf = (view: string) => `${view}__1`;

export const layout = {
  entityState: (view: string) => `${STATES_PREFIX}${view}.json`,
  metadata: (checksum: string) => `raw/_metadata/${checksum}.xml.gz`,
  segment: (view: string, readId: string, slice: number, segment: number) =>
    `raw/${view}/${readId}/${numbered(slice, 4)}-${numbered(segment)}.gz`,
  confirmation: (view: string, readId: string, checksum: string) =>
    `raw/${view}/${readId}/confirm-${checksum}.gz`,
  trials: (view: string, readId: string, checksum: string) =>
    `raw/${view}/${readId}/trials-${checksum}.gz`,
  manifest: (view: string, readId: string) => `raw/${view}/${readId}/manifest.json`,
  activeCount: (view: string, runId: string, checksum: string) =>
    `raw/${view}/active-counts/${runId}-${checksum}.gz`,
  commitLog: (view: string) => `raw/${view}/ledger/`,
  commitRecord: (view: string, number: number) => `raw/${view}/ledger/${numbered(number, 8)}.json`,
  batch: (view: string, batch: string) => `staged/entity=${view}/batch=${batch}/`,
  /** The batch that names the rows whose absence a read can show: deleted keys, or parents. */
  listedKeysOf: (batch: string) => `${batch}-hints`,
  missingKeys: (view: string, readId: string) => `lists/${view}/${readId}/`,
  audits: (view: string) => `audit/${view}/`,
  audit: (view: string, readId: string) => `audit/${view}/${readId}/`,
  filePart: (folder: string, part: number, extension: string) =>
    `${folder}${numbered(part, 4)}.${extension}`,
  runs: (view: string, day: string) => `runs/${view}/${day}.json`,
};
