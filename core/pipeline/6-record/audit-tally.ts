import { addToDigest, contentHash } from '../../base/digest.js';
import type { Hashes } from '../../storage/documents.js';
import type { AuditTally } from '../../storage/state/entity.js';

export function addToTally(tally: AuditTally, files: Hashes): AuditTally {
  for (const file of Object.entries(files)) addToDigest(tally.digest, contentHash(file.join()));
  tally.files += Object.keys(files).length;
  return tally;
}
