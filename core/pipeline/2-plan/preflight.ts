import { TruecopyError } from '../../base/errors.js';
import { counted } from '../../base/wording.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import type { EngineContext, StepContext } from '../context.js';

/** Each run asks anew, since the files may have expired since another did. */
export async function countStaged(context: EngineContext, batch: string): Promise<number> {
  const engine = context.engine();
  const values = { view: context.entity.view, batch };
  const [row] = await rowsOf(engine, statement(engine, 'count-staged', values, context.run.runId));
  return Number(row?.staged_rows);
}

/** A batch the engine cannot see looks like an empty source, and nothing raises an error. */
export function preflight(context: StepContext, stagedRows: number, seenRows: number): void {
  if (seenRows === stagedRows) return;
  throw new TruecopyError(
    'preflight-failed',
    `${counted(stagedRows, 'row')} of ${context.entity.name} were staged, but the engine sees ` +
      `${seenRows.toLocaleString('en-US')}. Nothing was changed.`,
  );
}
