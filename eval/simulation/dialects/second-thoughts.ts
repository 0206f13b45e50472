import type { Checker } from '../checks/checker.js';
import { COMPANIES } from '../swarm/swarm.js';
import type { World } from '../world/world.js';
import { type Books, EXTRA } from './books.js';
import type { Dialect } from './swarm.js';
import { type Edits, EXCLUDED, type User } from './user.js';

const EDIT_PERCENT = 55;
const VIEWS = ['sales', 'bookings', 'deals', 'contracts'];

/** The user's second thoughts about the settings. Each is undone when it strikes again. */
export class SecondThoughts {
  readonly #world: World<Dialect>;
  readonly #user: User;
  readonly #books: Books;
  readonly #checker: Checker;

  constructor(world: World<Dialect>, user: User, books: Books, checker: Checker) {
    this.#world = world;
    this.#user = user;
    this.#books = books;
    this.#checker = checker;
  }

  /** Returns true if the settings changed. */
  occur(): boolean {
    const world = this.#world;
    const { orders, lines } = this.#books;
    const before = this.#user.edits;
    const edits: Edits = { ...before };
    if (world.strikes('toggled-history', EDIT_PERCENT)) edits.flipsHistory = !edits.flipsHistory;
    if (world.strikes('renamed-entities', EDIT_PERCENT)) edits.isRenamed = !edits.isRenamed;
    if (lines && world.strikes('removed-entities', EDIT_PERCENT))
      edits.lacksLines = !edits.lacksLines;
    if (world.strikes('toggled-exclude', EDIT_PERCENT)) {
      edits.excludes = !edits.excludes;
      const { excluded } = this.#checker.likeness;
      excluded.set(EXCLUDED, edits.excludes);
      // OData is then asked for the declared properties by name.
      if (world.swarm.schemaChange === 'undeclared') excluded.set(EXTRA, edits.excludes);
    }
    const view = VIEWS[VIEWS.indexOf(edits.view ?? '') + 1];
    if (view && world.strikes('renamed-views', EDIT_PERCENT)) {
      edits.view = view;
      this.#checker.noteNewView(orders, view);
    }
    if (world.swarm.companies !== 'none' && world.strikes('removed-companies', EDIT_PERCENT)) {
      edits.unlisted = edits.unlisted ? undefined : world.chanceOf('company').pick(COMPANIES);
      this.#list(edits.unlisted);
    }
    if (JSON.stringify(edits) === JSON.stringify(before)) return false;
    world.note('ACCIDENT', `the settings now differ by ${JSON.stringify(edits)}`);
    this.#user.edits = edits;
    return true;
  }

  #list(unlisted: string | undefined): void {
    const company = unlisted ?? this.#books.unlisted;
    const keysOf = (keys: Iterable<string>) =>
      [...keys].filter((key) => key.startsWith(`${company}|`));
    for (const truth of this.#world.truths) {
      if (unlisted) this.#checker.noteApproval(truth.table.name, keysOf(truth.keys()));
    }
    // Where its rows never left, it comes back as if nothing had happened.
    this.#books.list(unlisted, (truth) => keysOf(this.#checker.rowsOf(truth).keys()).length > 0);
  }
}
