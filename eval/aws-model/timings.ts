import { LAMBDA_MARGIN_MS, LAMBDA_TIMEOUT_MS } from '../../lambdas/contract/timing.js';

/** How long things are taken to last on AWS. None of it was measured there. */
export const TIMINGS = {
  s3ReadMs: 30,
  s3WriteMs: 50,
  /** Starting a new container, which is billed. */
  coldStartMs: 800,
  /** From one state to the next, and a handler's own work. */
  invocationMs: 150,
  lambdaTimeoutMs: LAMBDA_TIMEOUT_MS,
  /** After this an invocation starts nothing new. */
  lambdaWorkMs: LAMBDA_TIMEOUT_MS - LAMBDA_MARGIN_MS,
  statementMs: 4000,
  stagedRowsPerSecond: 100_000,
  tableRowsPerSecond: 2_000_000,
};
