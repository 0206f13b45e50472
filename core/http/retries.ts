import { defends } from '../defences.js';
import { SourceFailed } from '../errors.js';
import type { Ports } from '../ports.js';
import { retryAfterOf, type Setback, shortened } from './answers.js';

const BASE_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 3_600_000;
/** A source that says when to come back is working, so it gets more attempts. */
const MAX_THROTTLES = 30;
const LASTING_SETBACKS = 3;
const ATTEMPTS_WITHOUT_BACKOFF = 4;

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

  constructor(ports: Ports, url: string, attempts: number) {
    this.#ports = ports;
    this.#url = url;
    this.#attempts = attempts;
  }

  /** The wait before the next attempt. Throws when there is to be none. */
  waitAfterMs(setback: Setback): number {
    const { response } = setback;
    if (!defends(this.#ports, 'backoff')) {
      if (++this.#failures >= ATTEMPTS_WITHOUT_BACKOFF)
        throw new SourceFailed(this.#gaveUp(setback));
      return 0;
    }
    const askedMs = response && retryAfterOf(response, this.#ports.clock.nowMs());
    this.#askedWaitMs += askedMs ?? 0;
    const isThrottle = response?.status === 429 && askedMs !== undefined;
    const count = isThrottle ? ++this.#throttles : ++this.#failures;
    if (this.#askedWaitMs > MAX_RETRY_AFTER_MS) {
      const minutes = Math.ceil(this.#askedWaitMs / 60_000);
      throw new SourceFailed(
        `${this.#gaveUp(setback)} Retry-After asks for ${minutes} minutes; the limit is 60.`,
      );
    }
    if (count >= (isThrottle ? MAX_THROTTLES : this.#attempts))
      throw new SourceDown(this.#gaveUp(setback), { cause: setback });

    const jitter = this.#ports.random();
    if (isThrottle) return askedMs + BASE_BACKOFF_MS * (1 + jitter);
    return Math.max(askedMs ?? 0, backoffMs(count) * (0.75 + jitter / 2));
  }

  /** Whether this request has failed too often for it to be chance. */
  get isLasting(): boolean {
    return this.#failures + this.#throttles >= LASTING_SETBACKS;
  }

  #gaveUp({ message }: Setback): string {
    const count = this.#failures + this.#throttles;
    const attempts = count === 1 ? '1 attempt' : `${count} attempts`;
    const cause = message.replace(/\.$/, '');
    return `Gave up on ${shortened(this.#url)} after ${attempts}: ${cause}.`;
  }
}

function backoffMs(failures: number): number {
  return Math.min(MAX_BACKOFF_MS, BASE_BACKOFF_MS * 2 ** (failures - 1));
}
