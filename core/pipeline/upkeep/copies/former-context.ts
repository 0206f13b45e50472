import type { EntityState } from '../../../storage/state/entity.js';
import { handOverUnusedTables } from '../../../storage/state/table-transitions.js';
import { Context, type StepContext } from '../../context.js';

export interface FormerCopy {
  readonly view: string;
  readonly state: EntityState;
  readonly version: string | undefined;
}

/** The former copy's state is the checkpoint, and the deadline is that of the run. */
export class FormerContext extends Context {
  readonly #parent: StepContext;

  constructor(parent: StepContext, { view, state, version }: FormerCopy) {
    const { settings, entity, ports, run } = parent;
    const ofFormer = { entity: { ...entity, view }, state, version, run: { ...run, notices: [] } };
    super({ settings, ports, deadlineMs: Infinity, ...ofFormer });
    this.#parent = parent;
  }

  override get isOutOfTime(): boolean {
    return this.#parent.isOutOfTime;
  }

  /** The views may still read its old tables, so they are dropped with the entity's own. */
  async leave(): Promise<void> {
    handOverUnusedTables(this.state, this.#parent.state);
    await this.save();
  }
}
