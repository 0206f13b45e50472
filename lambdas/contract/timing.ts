export const LAMBDA_TIMEOUT_MS = 900_000;

/** A request may run a minute past the deadline, and its page and a checkpoint must then be saved. */
export const LAMBDA_MARGIN_MS = 150_000;

/** How the state machine tries a failed invocation again. */
export const LAMBDA_RETRY = { attempts: 3, firstWaitMs: 2000, backoffRate: 4 } as const;
