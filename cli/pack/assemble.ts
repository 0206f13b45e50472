import type { KeyObject } from 'node:crypto';
import type { Materials } from '../../core/periods/evidence/materials.js';
import type { IndexSeed, PackIndex } from '../../core/periods/evidence/pack-index.js';
import { INDEX_FILE, PAGE_FILE, SIGNER_FILE } from '../../core/periods/evidence/pack-layout.js';
import { type ProvenClose, proveClose } from '../../core/periods/evidence/prove-close.js';
import { renderPage } from './page/page.js';
import { keyFingerprintOf, publicPemOf } from './signature.js';

/** Gives every file of a pack but the tables' own CSV files, the sums and their signature. */
export async function assemblePack(
  materials: Materials,
  { entities, ...seed }: IndexSeed,
  signer: KeyObject | undefined,
): Promise<{ index: PackIndex; proven: ProvenClose[] }> {
  const proven: ProvenClose[] = [];
  for (const entity of entities) proven.push(await proveClose(materials, seed.period, entity));
  const index: PackIndex = {
    ...seed,
    signer: signer ? keyFingerprintOf(signer) : null,
    entities: proven.map((each) => each.index),
  };
  if (signer) await materials.append(SIGNER_FILE, publicPemOf(signer));
  await materials.append(INDEX_FILE, `${JSON.stringify(index, null, 2)}\n`);
  await materials.append(PAGE_FILE, renderPage(index));
  return { index, proven };
}
