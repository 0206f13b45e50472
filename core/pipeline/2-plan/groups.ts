import { keyPartsOf } from '../../schema/keys.js';
import { companyKeyIndex } from '../../source/companies.js';
import type { OpenRead } from '../../storage/read/open-read.js';

/** Tells which company's group a key belongs to, for the cap and the control key. */
export function groupOfKey(read: OpenRead): (key: string) => string {
  const index = companyKeyIndex(read.settings.entity, read.schema);
  return (key) => (index === undefined ? '' : (keyPartsOf(key)[index] ?? '').toLowerCase());
}
