import { DAY_MS } from '../../../core/base/clock.js';
import type { EntityOutcome, Problem } from '../../../core/base/outcome.js';
import type { Checker } from '../checks/checker.js';
import { filesUnder } from '../checks/records.js';
import type { Parts } from '../homes/homes.js';
import { isStatusOk } from './looks.js';
import { Setbacks } from './setbacks.js';
import { StorageAccidents } from './storage.js';
import { checkEveryView } from './views.js';

/** Whole days, so that night stays night, and more of them than any seed lasts. */
const CLOCK_ERRORS_DAYS = [-400, -150, 150, 400];
const STRIKE_PERCENT = 60;
/** Each message names one file, and a restore can have spoilt several. */
export const MAX_REMEDIES = 12;

/** What a story checks beside the rows, their history and the audit. */
export interface OtherViews {
  check(): Promise<void>;
  /** The ledger that is left is the only record now. */
  forgetWhatRawLacks(): void;
}

const isOfStorage = ({ code }: Problem) => code === 'raw-damaged' || code === 'table-missing';

/** Strikes between runs, judges every view at the next exit 0, and follows the messages' advice. */
export class Accidents {
  readonly #parts: Parts;
  readonly #checker: Checker;
  readonly #setbacks: Setbacks;
  readonly #storage: StorageAccidents;
  readonly #otherViews: OtherViews | undefined;
  readonly #advice = new Map<string, readonly Problem[]>();
  #hasStruck = false;
  /** No sync has been ok since the last accident to the storage. */
  isUnmended = false;
  /** Or since the last of any kind, or the clock is still wrong. */
  areViewsDue = false;

  constructor(parts: Parts, checker: Checker, otherViews?: OtherViews) {
    this.#parts = parts;
    this.#checker = checker;
    this.#otherViews = otherViews;
    this.#setbacks = new Setbacks(parts.world, checker);
    this.#storage = new StorageAccidents(parts, checker, this.#setbacks);
    parts.world.afterWrite = () => this.#mayBackUp(3);
  }

  /** Comes when no run is at work. Resolves to true if anything happened. */
  async befall(): Promise<boolean> {
    const { world, warehouse } = this.#parts;
    if (!warehouse.isIdle) return false;
    const hasJumped = world.strikes('wrong-clock', world.clockErrorMs === 0 ? 45 : 65);
    if (hasJumped) {
      const days = world.chanceOf('clock').pick(CLOCK_ERRORS_DAYS);
      this.#setClock(world.clockErrorMs !== 0 && world.chanceOf('clock').chance(80) ? 0 : days);
    }
    const hasStruck = !this.isUnmended && (await this.#now(() => this.#strike()));
    if (hasStruck) {
      this.#hasStruck = this.isUnmended = this.areViewsDue = true;
      world.harmedAtMs = world.nowMs;
      warehouse.forgetWhatItKnew();
    }
    if (hasStruck || hasJumped) await this.#now(() => this.#askStatus());
    return hasStruck || hasJumped;
  }

  async afterEdit(): Promise<void> {
    this.areViewsDue = true;
    await this.#now(() => this.#askStatus());
  }

  calmDown(): void {
    if (this.#parts.world.clockErrorMs !== 0) this.#setClock(0);
  }

  /** Damage may lie unseen until a rebuild reads it. */
  excuses({ problems }: EntityOutcome): boolean {
    return this.#hasStruck && problems.some(isOfStorage);
  }

  noteOutcome(outcome: EntityOutcome): void {
    this.#advice.set(outcome.entity, this.excuses(outcome) ? outcome.problems : []);
  }

  async afterRun(runId: string, isOkSync: boolean): Promise<void> {
    if (isOkSync && this.areViewsDue && this.#areTablesSeen()) {
      await this.#now(() => this.#checkViews(`${runId} is ok`));
      this.isUnmended = false;
      this.areViewsDue = this.#parts.world.clockErrorMs !== 0;
    }
    if (this.#parts.world.has('restores')) await this.#now(() => this.#mayBackUp(60));
  }

  /** The user does as the last run said, and as each rebuild then says. False if it said nothing. */
  async heed(runs: { run(action: 'rebuild'): Promise<unknown> }): Promise<boolean> {
    let remedies = 0;
    for (; remedies < MAX_REMEDIES; remedies++) {
      const due = [...this.#advice].filter(([, problems]) => problems.some(isOfStorage));
      this.#advice.clear();
      if (due.length === 0) break;
      const toRebuild = due.filter(([, problems]) =>
        problems
          .filter(isOfStorage)
          .map(({ message }) => this.#follow(message))
          .includes('rebuild'),
      );
      if (toRebuild.length > 0) await runs.run('rebuild');
    }
    return remedies > 0;
  }

  #areTablesSeen(): boolean {
    const { entities } = this.#parts.settings;
    return entities.every(({ name }) => this.#checker.copyOf(name).unseenSinceMs === undefined);
  }

  async #checkViews(claim: string): Promise<void> {
    await checkEveryView(this.#parts, this.#checker, claim);
    await this.#otherViews?.check();
    this.#parts.world.count('views checked after an accident');
  }

  #follow(message: string): 'rebuild' | undefined {
    const { world, objects, state } = this.#parts;
    const newest = /Restore the newest (\S+\/)/.exec(message)?.[1];
    const mayGiveUp = message.includes('To go back to what raw holds');
    if (mayGiveUp && world.chanceOf('advice').chance(50)) {
      world.note('user', 'goes back to what raw holds');
      world.count('advice: go back');
      const stateKey = /delete (state\/\S+)/.exec(message)?.[1];
      if (stateKey) state.tamper(stateKey, undefined);
      this.#setbacks.forgiveUnrecorded(objects.contents);
      this.#otherViews?.forgetWhatRawLacks();
      return 'rebuild';
    }
    const place = newest ?? /([\w-]+\/\S+\w) .*Restore it from/.exec(message)?.[1];
    if (!place) return message.includes('`truecopy rebuild`') ? 'rebuild' : undefined;
    world.note('user', `restores ${place}`);
    world.count('advice: restore');
    if (!newest) objects.restore(place);
    else for (const [key, bytes] of filesUnder(objects.written, place)) objects.tamper(key, bytes);
    return undefined;
  }

  async #strike(): Promise<boolean> {
    const { world } = this.#parts;
    const storage = this.#storage;
    const kinds = (['restores', 'flipped-bits', 'lost-files'] as const).filter(
      (kind) => world.has(kind) && (kind !== 'restores' || storage.canRestore),
    );
    const kind = world.chanceOf('accident').pick(kinds);
    if (!kind || !world.strikes(kind, STRIKE_PERCENT)) return false;
    if (kind === 'flipped-bits') storage.flipBit();
    else if (kind === 'lost-files') await storage.loseFile();
    else if (await storage.restore()) this.#otherViews?.forgetWhatRawLacks();
    return true;
  }

  async #askStatus(): Promise<void> {
    const { world } = this.#parts;
    const isOk = await isStatusOk(this.#parts);
    world.note('status', isOk ? 'is ok' : 'is not ok');
    if (isOk && this.#areTablesSeen()) await this.#checkViews('status is ok');
  }

  #setClock(days: number): void {
    const { world } = this.#parts;
    world.clockErrorMs = days * DAY_MS;
    world.note('ACCIDENT', days ? `our clock is ${days} days ahead` : 'our clock is right again');
    this.areViewsDue = true;
  }

  async #mayBackUp(percent: number): Promise<void> {
    const { world } = this.#parts;
    if (!world.has('restores') || !world.chanceOf('backup').chance(percent)) return;
    if (!this.isUnmended) await this.#storage.backUp();
  }

  /** As an event, so that time stands still while the database answers. */
  #now<T>(effect: () => Promise<T>): Promise<T> {
    return this.#parts.world.scheduler.after(0, effect);
  }
}
