import { FormerContext } from '../copies/former-context.js';
import { Damaged } from '../errors.js';
import type { Context } from '../flow/context.js';
import { loadEntityState } from '../flow/state.js';
import { abandonRebuild, rebuildStep } from '../rebuild/rebuild-step.js';
import { cleanFiles } from './files.js';
import { followOmissions, omissionsNow } from './follow-omissions.js';
import { purgeStep } from './purge-step.js';

/** What the entity leaves out must also leave the copies that it had under earlier views. */
export async function purgeFormerCopies(context: Context): Promise<void> {
  const { run, ports } = context;
  for (const { view } of run.standing?.formers ?? []) {
    const { state, version } = await loadEntityState(view, ports);
    const former = new FormerContext(context, { view, state, version });
    followOmissions(former);
    if (!state.table || !state.purge) continue;
    try {
      while (state.purge) await (state.rebuild ? rebuildStep(former) : purgeStep(former));
      run.notices.push(...former.run.notices);
    } catch (error) {
      if (!(error instanceof Damaged)) throw error;
      abandonRebuild(former);
      await cleanFiles(former, {}, omissionsNow(former));
      run.notices.push(
        `The tables of the former copy ${view} keep what is now left out, though no view shows it. ${error.message}`,
      );
    } finally {
      await former.leave();
    }
  }
}
