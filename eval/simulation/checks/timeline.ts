import { Violation } from '../world/scheduler.js';
import type { CopiedRow, Rows } from './copy.js';

/** One merge, and the view as it left it. */
export interface Step {
  readonly runId: string;
  /** As the statement dates it. */
  readonly loadedAtMs: number;
  /** The true times between which it happened. */
  readonly fromMs: number;
  readonly untilMs: number;
  readonly isClockBehind: boolean;
  /** Undefined until a view has shown it. */
  rows?: Rows;
  reached?: Map<string, number>;
  readonly added: CopiedRow[];
  /** The keys that are no longer live, whether deleted or archived. */
  readonly left: string[];
  /** An accident left nothing that knows of it, or the user chose to do without it. */
  mayBeLost?: boolean;
}

/** The merges of one view. An accident can set the view back, but it may not go on from there. */
export class Timeline {
  readonly steps: Step[] = [];
  readonly givenUp: Step[] = [];
  /** How many of the steps the view shows. */
  position = 0;

  get current(): Step | undefined {
    return this.steps[this.position - 1];
  }

  /** Every version that the view has shown, oldest first. */
  get versions(): CopiedRow[] {
    return this.steps.flatMap(({ added }) => added);
  }

  /** `claim` says what treats the view as current. */
  requireCurrent(claim: string): void {
    const later = this.steps.slice(this.position);
    const lost = later.find(({ mayBeLost }) => !mayBeLost);
    if (lost) throw new Violation('whole', `${claim}, but lacks what ${lost.runId} merged.`);
    this.givenUp.push(...this.steps.splice(this.position));
  }

  /** A statement that is sent again is the same step. */
  add(step: Step, view: string): Step {
    const known = this.steps.findIndex(
      ({ runId, loadedAtMs }) => runId === step.runId && loadedAtMs === step.loadedAtMs,
    );
    if (known < 0) this.requireCurrent(`${step.runId} merges into ${view}`);
    this.position = known < 0 ? this.steps.push(step) : Math.max(this.position, known + 1);
    return this.current as Step;
  }

  forgive(isLost: (step: Step) => boolean): void {
    for (const step of this.steps.filter(isLost)) step.mayBeLost = true;
  }
}
