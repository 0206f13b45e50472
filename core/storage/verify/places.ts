import { layout, VERIFIED_PREFIX } from '../layout.js';

const folderOf = (view: string, runId: string) => `lists/${view}/verify-${runId}/`;

/** Where a verification keeps its work and its results. */
export const places = {
  task: (view: string, runId: string) => `${layout.batch(view, `${runId}-task`)}task.json`,
  checkpoint: (view: string) => `state/verifying/${view}.json`,
  /** The batch that holds a read's responses, suspects and findings. No statement reads it. */
  workOf: (readId: string) => `${readId}-work`,
  exportOf: (runId: string) => `${runId.toLowerCase()}-export`,
  lastResult: (view: string) => `${VERIFIED_PREFIX}${view}.json`,
  result: (view: string, runId: string) => `${folderOf(view, runId)}result.json`,
  differences: (view: string, runId: string) => `${folderOf(view, runId)}differences/`,
};
