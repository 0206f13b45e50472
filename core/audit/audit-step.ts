import { isoTime } from '../clock.js';
import type { Confirmation } from '../confirm/confirm-step.js';
import { defends } from '../defences.js';
import type { Context } from '../flow/context.js';
import { layout } from '../layout.js';
import { tableNameOf } from '../merge/table.js';
import type { OpenRead } from '../read/open-read.js';
import { statement } from '../sql/render.js';
import { addToDigest, contentHash, digestText, emptyDigest } from '../stage/digest.js';
import { counted } from '../wording.js';
import { auditedColumns, writeAudit } from './deleted-rows.js';

/** Stores the whole rows that left the table, and checks that they are exactly the tombstones. */
export async function auditStep(context: Context, read: OpenRead): Promise<void> {
  const { ports, entity, state, run } = context;
  const engine = context.engine();
  const { runId, loadedAtMs, snapshotBefore } = read.write as NonNullable<OpenRead['write']>;
  const { tombstones, tombstoneDigest } = read.confirmation as Confirmation;
  const table = tableNameOf(context);
  // The earlier snapshot may lack the columns that this read added.
  const schema = state.table?.schema ?? read.schema;
  const columns = auditedColumns(engine.dialect, schema);
  const values = { table, columns, snapshotBefore, snapshotAfter: await engine.snapshot(table) };
  const left = engine.query(
    statement(engine, 'rows-that-left', values, `${run.runId} ${read.readId}`),
  );

  const folder = layout.audit(entity.view, read.readId);
  const facts = { view: entity.view, runId, readId: read.readId, deletedAt: isoTime(loadedAtMs) };
  const digest = emptyDigest();
  const onKey = (key: string) => addToDigest(digest, contentHash(key));
  const { rows, files } = await writeAudit(ports.objects, facts, left, onKey);

  const ties = rows === tombstones && digestText(digest) === digestText(tombstoneDigest);
  const message =
    `${counted(rows, 'row')} left ${entity.view}, and they are not the ${counted(tombstones, 'confirmed delete')}. ` +
    `They are stored in ${ports.objects.locate(folder)}. The next run sweeps, which restores any live row.`;
  read.audit =
    ties || !defends(ports, 'audit')
      ? { rows, files }
      : { rows, files, problem: { code: 'audit-failed', message } };
}
