import pMap from 'p-map';
import { HOUR_MS } from '../../../base/clock.js';
import { digestText, emptyDigest } from '../../../base/digest.js';
import { Damaged } from '../../../base/errors.js';
import type { Ports } from '../../../base/ports.js';
import { decompress, getHashed, sha256Of, unlessDamaged } from '../../../storage/documents.js';
import { layout } from '../../../storage/layout.js';
import { readChain } from '../../../storage/raw/chain.js';
import { READS_AT_ONCE } from '../../../storage/raw/commit-log.js';
import type { AuditTally, EntityState } from '../../../storage/state/entity.js';
import { noteForLater } from '../../../storage/state/entity-transitions.js';
import { noteDone } from '../../../storage/state/run-transitions.js';
import { addToTally } from '../../6-record/audit-tally.js';
import type { StepContext } from '../../context.js';
import { startRebuild } from '../../start-rebuild.js';

/** In a bucket, which checks its own bytes, more files than one round of reads are only counted meanwhile. */
const READ_EVERY_MS = 20 * HOUR_MS;

/** The first audit file that is lost or damaged; or else their tally, unless the commit log is damaged too. */
export async function lookAtAudits(
  { objects, clock }: Pick<Ports, 'objects' | 'clock'>,
  view: string,
  state: EntityState,
): Promise<{ spoilt?: string; tally?: AuditTally }> {
  const { audits: known } = state;
  const nowMs = clock.nowMs();
  if (!objects.isLocal && known?.files === 0) return { tally: known };
  const keys = await objects.list(layout.audits(view));
  const isCostly = !objects.isLocal && keys.length > READS_AT_ONCE;
  if (isCostly && known?.files === keys.length && Math.abs(nowMs - known.readAtMs) < READ_EVERY_MS)
    return { tally: known };
  const hashOf = async (key: string) => [key, sha256Of((await objects.get(key)) ?? '')] as const;
  const found = Object.fromEntries(await pMap(keys, hashOf, { concurrency: READS_AT_ONCE }));
  const tally = addToTally({ files: 0, digest: emptyDigest(), readAtMs: nowMs }, found);
  if (known && digestText(known.digest) === digestText(tally.digest)) return { tally };
  const reading = readChain(objects, view, state);
  const chain = await (known ? reading : reading.catch(unlessDamaged));
  const sealed = [...(chain?.hashes ?? [])].filter(([key]) => key.startsWith(layout.audits(view)));
  const spoilt = sealed.find(([key, hash]) => found[key] !== hash)?.[0];
  if (spoilt) return { spoilt: objects.locate(spoilt) };
  // One of a merge that was given up has no hash to go by, and cannot be made again.
  for (const key of keys.filter((each) => chain?.hashes.has(each) === false)) {
    await decompress(await getHashed(objects, key, undefined)).catch(() => {
      const finding = `${objects.locate(key)} is damaged, and no commit record names it.`;
      throw new Damaged(finding, 'Restore it from a backup, or delete it.');
    });
  }
  return { tally: chain && tally };
}

/** Comes last in a run, so that a lost audit holds no change back. */
export async function checkAuditsStep(context: StepContext): Promise<void> {
  const { state, run, entity, ports } = context;
  const { spoilt, tally } = await lookAtAudits(ports, entity.view, state);
  if (tally) noteForLater(state, { audits: tally });
  if (spoilt) {
    run.notices.push(`${spoilt} is lost or damaged, so it is made again from raw.`);
    startRebuild(context);
  }
  noteDone(run, 'hasCheckedAudits');
}
