import { isoTime } from '../../../base/clock.js';
import type { ObjectStore, TextRow } from '../../../base/ports.js';
import type { EntitySchema } from '../../../schema/types.js';
import { getHashed, type Hashes, unlessDamaged } from '../../../storage/documents.js';
import type { Chain } from '../../../storage/raw/chain.js';
import { type MergedRecord, requireCommitRecord } from '../../../storage/raw/commit-log.js';
import { auditFile, firstDeletedRows, writeAudit } from '../../../storage/reports/deleted-rows.js';
import type { LostAudit } from '../../../storage/state/rebuild.js';
import { auditedColumns } from '../../../warehouse/sql/columns.js';
import { statement } from '../../../warehouse/sql/render.js';
import type { EngineContext } from '../../context.js';

export async function isAuditWhole(
  objects: ObjectStore,
  view: string,
  { id, confirmations, previous }: MergedRecord & { previous?: unknown },
  { hashes }: Chain,
): Promise<boolean> {
  if (confirmations.length === 0) return true;
  for (let part = 1; ; part++) {
    const key = auditFile(view, id, part);
    const hash = hashes.get(key);
    if (hash === undefined && part > 1) return true;
    if (hash === undefined) break;
    if (!(await getHashed(objects, key, hash).catch(unlessDamaged))) return false;
  }
  // No record names a file, so either nothing left, or it is of format 1 and has to speak for itself.
  const first = await firstDeletedRows(objects, view, id, 1).catch(unlessDamaged);
  return previous === undefined && first !== undefined;
}

/** Runs before the batch is replayed. `values` are those of the replay. Resolves to the files written. */
export async function remakeAudits(
  context: EngineContext,
  lostAudits: readonly LostAudit[],
  schema: EntitySchema,
  values: { readonly batch: string },
): Promise<Hashes> {
  const { objects } = context.ports;
  const { view } = context.entity;
  const engine = context.engine();
  const audited = auditedColumns(engine.dialect, schema);
  const entries = lostAudits.map(({ entry }) => entry).join(', ');
  const query = statement(
    engine,
    'replayed-deletes',
    { ...values, audited, entries },
    values.batch,
  );
  const rows = engine.query(query)[Symbol.asyncIterator]();
  const entryAt = async (number: number) =>
    (await requireCommitRecord(objects, view, number)).entry as MergedRecord;
  const files: Record<string, string> = {};
  try {
    let next = await rows.next();
    for (const { entry, atMs, shapedBy } of lostAudits) {
      const { id: readId, runId } = await entryAt(entry);
      const then = auditedColumns(engine.dialect, (await entryAt(shapedBy)).schema);
      const kept = ['_key', ...then.map(({ name }) => name)];
      async function* rowsOfEntry(): AsyncIterable<TextRow> {
        for (; !next.done && next.value._entry === String(entry); next = await rows.next()) {
          const row: TextRow = next.value;
          yield Object.fromEntries(Object.entries(row).filter(([name]) => kept.includes(name)));
        }
      }
      const facts = { view, runId, readId, deletedAt: isoTime(atMs) };
      Object.assign(files, (await writeAudit(objects, facts, rowsOfEntry())).files);
    }
  } finally {
    await rows.return?.();
  }
  return files;
}
