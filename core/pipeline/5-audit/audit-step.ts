import { isoTime } from '../../base/clock.js';
import { addToDigest, contentHash, digestText, emptyDigest } from '../../base/digest.js';
import { counted } from '../../base/wording.js';
import { layout } from '../../storage/layout.js';
import type { ReadThatDeleted } from '../../storage/read/open-read.js';
import { ROWS_PER_AUDIT_FILE, writeAuditFile } from '../../storage/reports/deleted-rows.js';
import { auditedColumns } from '../../warehouse/sql/columns.js';
import { statement } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { foldResult } from '../long-result.js';
import { aroundMerge } from './around-merge.js';

/** Stores the whole rows that left the table, and checks that they are exactly the tombstones. */
export async function auditStep(context: EngineContext, read: ReadThatDeleted): Promise<void> {
  const { ports, entity, state, run } = context;
  const engine = context.engine();
  const { runId, loadedAtMs } = read.write;
  const { tombstones, tombstoneDigest } = read.confirmation;
  // The earlier snapshot may lack the columns that this read added.
  const schema = state.table?.schema ?? read.schema;
  const columns = auditedColumns(engine.dialect, schema);
  const values = { ...(await aroundMerge(context, read)), columns };
  const query = statement(engine, 'rows-that-left', values, `${run.runId} ${read.readId}`);

  const folder = layout.audit(entity.view, read.readId);
  const facts = { view: entity.view, runId, readId: read.readId, deletedAt: isoTime(loadedAtMs) };
  const { rows, files, digest } = await foldResult(context, query, {
    start: { rows: 0, files: {}, digest: emptyDigest() },
    groupRows: ROWS_PER_AUDIT_FILE,
    async add(soFar, left) {
      const part = soFar.rows / ROWS_PER_AUDIT_FILE + 1;
      Object.assign(soFar.files, await writeAuditFile(ports.objects, facts, part, left));
      for (const row of left) addToDigest(soFar.digest, contentHash(row._key as string));
      soFar.rows += left.length;
    },
  });

  const ties = rows === tombstones && digestText(digest) === digestText(tombstoneDigest);
  const message =
    `${counted(rows, 'row')} left ${entity.view}, and they are not the ${counted(tombstones, 'confirmed delete')}. ` +
    `They are stored in ${ports.objects.locate(folder)}. The next run sweeps, which restores any live row.`;
  read.audit = ties ? { rows, files } : { rows, files, problem: { code: 'audit-failed', message } };
}
