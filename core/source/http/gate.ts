import { FailedAttempt } from './answers.js';
import type { SpareLanes } from './spare-lanes.js';
import { isThrottle } from './throttle.js';

const UNAVAILABLE = 503;
/** Good answers before one more request at once is tried, once the source has turned one down. */
const PATIENCE = { least: 50, most: 800 };

const asksForLess = ({ response }: FailedAttempt) =>
  !!response && (isThrottle(response) || response.status === UNAVAILABLE);

/**
 * Decides how many requests of one read are under way. It begins with two and adds one for each good
 * answer. A failure takes it back to what the source was bearing, and from then on it adds slowly.
 */
export class Gate {
  readonly #ceiling: number;
  readonly #lanes: SpareLanes | undefined;
  readonly #waiting: (() => void)[] = [];
  #limit: number;
  #underWay = 0;
  #goodAnswers = 0;
  #patience = 0;
  #hasGrown = false;

  /** `lanes` is set where other entities share the source's limit. */
  constructor(ceiling: number, lanes?: SpareLanes) {
    this.#ceiling = ceiling;
    this.#limit = Math.min(ceiling, 2);
    this.#lanes = lanes;
  }

  async pass<T>(attempt: () => Promise<T>): Promise<T> {
    if (this.#underWay > 0) await this.#lanes?.renewIfDue();
    await new Promise<void>((enter) => {
      this.#waiting.push(enter);
      this.#admit();
    });
    try {
      const answer = await attempt();
      this.#grow();
      return answer;
    } catch (error) {
      // Overload also shows as a deadlock, a timeout or a closed connection.
      if (error instanceof FailedAttempt && (this.#underWay > 1 || asksForLess(error)))
        this.#backOff();
      throw error;
    } finally {
      this.#underWay--;
      this.#admit();
    }
  }

  #admit(): void {
    const limit = Math.min(this.#limit, 1 + (this.#lanes?.held ?? Infinity));
    while (this.#underWay < limit && this.#waiting.length > 0) {
      this.#underWay++;
      this.#waiting.shift()?.();
    }
  }

  #grow(): void {
    if (this.#limit === this.#ceiling || ++this.#goodAnswers <= this.#patience) return;
    // The last step was borne, so the next may come sooner.
    if (this.#hasGrown && this.#patience > PATIENCE.least) this.#patience /= 2;
    this.#limit++;
    this.#goodAnswers = 0;
    this.#hasGrown = true;
  }

  #backOff(): void {
    this.#limit = Math.max(1, Math.min(this.#limit, this.#underWay - 1));
    // Several refusals in a row are one event.
    const patience = this.#hasGrown ? this.#patience * 2 : this.#patience;
    this.#patience = Math.min(PATIENCE.most, Math.max(PATIENCE.least, patience));
    this.#goodAnswers = 0;
    this.#hasGrown = false;
  }
}
