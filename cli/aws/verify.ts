import pMap from 'p-map';
import { TruecopyError } from '../../core/base/errors.js';
import type { Ports } from '../../core/base/ports.js';
import type { Ending } from '../../core/monitor/alerts/endings.js';
import { findEntity } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { getDocument } from '../../core/storage/documents.js';
import { places } from '../../core/storage/layout.js';
import type { Verification } from '../../core/storage/verify/result.js';
import { storeTask, type VerifyTask } from '../../core/storage/verify/task.js';

const AT_ONCE = 10;

export interface VerifyExecution {
  readonly action: 'verify';
  readonly entities: string[];
  readonly runId: string;
}

/**
 * The deployment does the work, since only it may spend its refresh token, and perhaps only it can
 * reach the source. Tasks and results travel through the bucket.
 */
export async function verifyOnAws(
  settings: Settings,
  { objects }: Ports,
  tasks: readonly VerifyTask[],
  execute: (input: VerifyExecution) => Promise<{ endings: readonly Ending[] }>,
): Promise<Verification[]> {
  const viewOf = ({ entity }: VerifyTask) => findEntity(settings, entity).view;
  await pMap(tasks, (task) => storeTask(objects, viewOf(task), task), { concurrency: AT_ONCE });
  const { runId } = tasks[0] as VerifyTask;
  const { endings } = await execute({
    action: 'verify',
    entities: tasks.map((one) => one.entity),
    runId,
  });
  const resultOf = async (task: VerifyTask) => {
    const result = await getDocument<Verification>(objects, places.result(viewOf(task), runId));
    if (result) return result;
    const crash = endings.find(({ entity }) => entity === task.entity)?.crash ?? 'no reason given';
    throw new TruecopyError(
      'run-failed',
      `The verification of ${task.entity} died (${crash}). Search the deployment's log for ${runId}.`,
    );
  };
  return pMap(tasks, resultOf, { concurrency: AT_ONCE });
}
