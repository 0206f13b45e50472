import { SourceFailed } from '../../base/errors.js';
import type { Ports } from '../../base/ports.js';
import { type FailedAttempt, shortened } from './answers.js';
import { FailedSignInAttempt } from './grant.js';
import { askedWaitMs, isThrottle, MAX_ASKED_WAIT_MS } from './throttle.js';

const BASE_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** Most limits are by the minute, so a throttle that names no time is borne for longer than that. */
const THROTTLE_PATIENCE_MS = 75_000;
/** A source that says when to come back is working, so it gets more attempts. */
const MAX_THROTTLES = 30;
const LASTING_FAILURES = 3;

/** A request ran out of attempts on trouble that may pass. */
export class SourceDown extends SourceFailed {}

/** Decides, for one request, whether to try again and how soon. */
export class Retries {
  readonly #ports: Ports;
  readonly #url: string;
  readonly #attempts: number;
  #failures = 0;
  #throttles = 0;
  #askedWaitMs = 0;
  #untimedThrottles = 0;
  #untimedWaitMs = 0;

  constructor(ports: Ports, url: string, attempts: number) {
    this.#ports = ports;
    this.#url = url;
    this.#attempts = attempts;
  }

  /** The wait before the next attempt. Throws when there is to be none. */
  waitAfterMs(failedAttempt: FailedAttempt): number {
    const { response } = failedAttempt;
    const askedMs = response && askedWaitMs(response, this.#ports.clock.nowMs());
    const isThrottled = response !== undefined && isThrottle(response);
    const count = isThrottled ? ++this.#throttles : ++this.#failures;
    this.#askedWaitMs += askedMs ?? 0;
    if (this.#askedWaitMs > MAX_ASKED_WAIT_MS) {
      const minutes = Math.ceil(this.#askedWaitMs / 60_000);
      throw new SourceFailed(
        `${this.#gaveUp(failedAttempt)} It asks for a wait of ${minutes} minutes; the limit is 60.`,
      );
    }
    if (isThrottled && askedMs === undefined) return this.#untimedWaitAfterMs(failedAttempt);
    if (count >= (isThrottled ? MAX_THROTTLES : this.#attempts)) throw this.#down(failedAttempt);

    const jitter = this.#ports.random();
    if (isThrottled) return (askedMs ?? 0) + BASE_BACKOFF_MS * (1 + jitter);
    return Math.max(askedMs ?? 0, backoffMs(count, jitter));
  }

  #untimedWaitAfterMs(failedAttempt: FailedAttempt): number {
    const count = ++this.#untimedThrottles;
    if (count >= this.#attempts && this.#untimedWaitMs >= THROTTLE_PATIENCE_MS) {
      throw this.#down(failedAttempt);
    }
    const waitMs = backoffMs(count, this.#ports.random());
    this.#untimedWaitMs += waitMs;
    return waitMs;
  }

  /** Whether this request has failed too often for it to be chance. */
  get isLasting(): boolean {
    return this.#failures + this.#throttles >= LASTING_FAILURES;
  }

  /** The cause is given where it says something about this request, which a sign-in does not. */
  #down(failedAttempt: FailedAttempt): SourceDown {
    const cause = failedAttempt instanceof FailedSignInAttempt ? undefined : failedAttempt;
    return new SourceDown(this.#gaveUp(failedAttempt), { cause });
  }

  #gaveUp({ message }: FailedAttempt): string {
    const count = this.#failures + this.#throttles;
    const attempts = count === 1 ? '1 attempt' : `${count} attempts`;
    const cause = message.replace(/\.$/, '');
    return `Gave up on ${shortened(this.#url)} after ${attempts}: ${cause}.`;
  }
}

function backoffMs(failures: number, jitter: number): number {
  return Math.min(MAX_BACKOFF_MS, BASE_BACKOFF_MS * 2 ** (failures - 1)) * (0.75 + jitter / 2);
}
