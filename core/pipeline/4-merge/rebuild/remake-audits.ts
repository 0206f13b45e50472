import { isoTime } from '../../../base/clock.js';
import type { ObjectStore } from '../../../base/ports.js';
import type { EntitySchema } from '../../../schema/types.js';
import { getHashed, type Hashes, unlessDamaged } from '../../../storage/documents.js';
import type { Chain } from '../../../storage/raw/chain.js';
import { type MergedRecord, requireCommitRecord } from '../../../storage/raw/commit-log.js';
import {
  auditFile,
  firstDeletedRows,
  ROWS_PER_AUDIT_FILE,
  writeAuditFile,
} from '../../../storage/reports/deleted-rows.js';
import type { LostAudit } from '../../../storage/state/rebuild.js';
import { auditedColumns } from '../../../warehouse/sql/columns.js';
import { statement } from '../../../warehouse/sql/render.js';
import type { EngineContext } from '../../context.js';
import { foldResult } from '../../long-result.js';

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
  const entryAt = async (number: number) =>
    (await requireCommitRecord(objects, view, number)).entry as MergedRecord;
  const { files } = await foldResult(context, query, {
    start: { files: {}, entry: 0, part: 0 },
    groupRows: ROWS_PER_AUDIT_FILE,
    groupedBy: '_entry',
    async add(soFar, rows) {
      const isOfRows = ({ entry }: LostAudit) => String(entry) === rows[0]?._entry;
      const { entry, atMs, shapedBy } = lostAudits.find(isOfRows) as LostAudit;
      const { id: readId, runId } = await entryAt(entry);
      const then = auditedColumns(engine.dialect, (await entryAt(shapedBy)).schema);
      const kept = ['_key', ...then.map(({ name }) => name)];
      const left = rows.map((row) =>
        Object.fromEntries(Object.entries(row).filter(([name]) => kept.includes(name))),
      );
      const facts = { view, runId, readId, deletedAt: isoTime(atMs) };
      soFar.part = soFar.entry === entry ? soFar.part + 1 : 1;
      soFar.entry = entry;
      Object.assign(soFar.files, await writeAuditFile(objects, facts, soFar.part, left));
    },
  });
  return files;
}
