import { type ErpResponse, errorReply, reply } from '../../erp/messages.js';
import { arrange, linkAfter, parseQuery, type Query } from '../../erp/query.js';
import { rowJson } from '../../erp/wire.js';
import { type Row, STAMP } from '../../plant/tables.js';
import type { Truth } from '../world/truth.js';
import type { World } from '../world/world.js';
import { CREATED, polledBy } from './settings.js';
import { COUNT_LIMIT, type Swarm } from './swarm.js';

const LOOKUP_FAULTS = ['denies', 'rejects', 'fails', 'capped', 'ignores the filter'] as const;

/** How a set behaves from one moment with no read open to the next, and what it has done since. */
interface Spell {
  readonly lookupFault?: (typeof LOOKUP_FAULTS)[number];
  /** Left out of sweeps and of their counts alike. */
  readonly hidden: ReadonlySet<string>;
  /** Cut from a sweep whose counts, so far, give that away. */
  readonly cut: Set<string>;
  firstAskedAtMs?: number;
  areCountsBlind?: boolean;
}

/** One table behind OData, with its messes. It notes each row that it withholds beyond detection. */
export class EntitySet {
  readonly #world: World<Swarm>;
  readonly truth: Truth;
  #spell: Spell = { hidden: new Set(), cut: new Set() };
  #hasBeenPagedByKey = false;

  constructor(world: World<Swarm>, truth: Truth) {
    this.#world = world;
    this.truth = truth;
  }

  beginSpell(): void {
    const world = this.#world;
    const { random } = world;
    // Trouble that outlasts a sweep is what tries the rule of two sweeps.
    if (!world.isCalm && world.chanceOf('spells').chance(30)) {
      const { lookupFault, hidden } = this.#spell;
      this.#spell = { lookupFault, hidden, cut: new Set() };
      return;
    }
    const lookupFault = world.strikes('broken-lookups', 50)
      ? random.pick(LOOKUP_FAULTS)
      : undefined;
    const percent = world.strikes('hidden-rows', 40) ? random.pick([10, 50]) : 0;
    const hidden = this.truth.keys().filter(() => random.chance(percent));
    this.#spell = { lookupFault, hidden: new Set(hidden), cut: new Set() };
    if (lookupFault) world.note('source', `its lookup by key now ${lookupFault}`);
    if (hidden.length > 0) world.note('source', `hides ${hidden.join(', ')} from sweeps`);
  }

  /** `rest` is what follows the set's name in the path. */
  answer(url: URL, rest: string): ErpResponse {
    this.#spell.firstAskedAtMs ??= this.#world.nowMs;
    const response = this.#route(url, rest);
    // Counts that moved leave room for a lost row, and so do counts that lie.
    const { firstAskedAtMs, areCountsBlind, cut } = this.#spell;
    if (areCountsBlind || this.truth.resizedAtMs >= firstAskedAtMs) this.#withhold(cut);
    return response;
  }

  #route(url: URL, rest: string): ErpResponse {
    if (rest.startsWith('(')) return this.#lookUpByPath(rest);
    const filter = url.searchParams.get('$filter') ?? '';
    const isUnordered = this.#world.swarm.linksByOffset;
    const query = parseQuery(this.truth.table, url.searchParams, isUnordered ? STAMP : undefined);
    const matching = this.truth.live().filter(query.matches);
    if (/\bId eq /.test(filter)) return this.#lookUp(query, matching);

    this.#hasBeenPagedByKey ||= /\bId gt /.test(filter);
    // A slice by day starts at midnight.
    const isPoll = new RegExp(`${polledBy(this.#world.swarm)} ge (?!\\S+T00:00:00(\\.0+)?Z)`).test(
      filter,
    );
    const hidden = isPoll ? [] : this.#spell.hidden;
    this.#withhold(hidden);
    const shown = matching.filter(
      (row) => isPoll || !this.#spell.hidden.has(this.truth.keyOf(row)),
    );
    if (rest === '/$count') return reply(200, String(this.#count(shown)), 'text/plain');
    if (!query.wantsCount) return this.#list(url, query, shown, isPoll);
    return this.#feed(query, shown.slice(0, query.top), { '@odata.count': this.#count(shown) });
  }

  #count(rows: readonly Row[]): number {
    const world = this.#world;
    const limit = world.swarm.count === 'capped' ? COUNT_LIMIT : Infinity;
    const error = world.strikes('wrong-counts', 20) ? world.random.integer(-3, 3) : 0;
    const count = Math.max(0, Math.min(rows.length + error, limit));
    this.#spell.areCountsBlind ||= error !== 0 || count === limit;
    return count;
  }

  #list(url: URL, query: Query, rows: readonly Row[], isPoll: boolean): ErpResponse {
    const world = this.#world;
    const { swarm } = world;
    const ordered = arrange(this.truth.table, { ...query, skip: 0 }, rows);
    const filter = url.searchParams.get('$filter') ?? '';
    // One that asks for the key at an offset lists nothing, and so can excuse no lost row.
    const asksForPlace = !!query.select && /\bId gt /.test(filter);
    if (query.skip > 0 && asksForPlace) world.count('places to cut asked for');
    else if (query.skip > 0) this.#noteDrift(ordered.slice(0, query.skip));
    const following = ordered.slice(query.skip);
    const fullLength = Math.min(following.length, query.top, swarm.servedPageSize);
    if (fullLength > 0 && world.strikes('early-ends', 10)) {
      const length = world.random.integer(0, fullLength - 1);
      const cut = following.slice(length).map((row) => this.truth.keyOf(row));
      // A reader that asks once more gets past a short page, but an empty one looks like the end.
      if (length === 0 && (isPoll || swarm.count === 'none')) this.#withhold(cut);
      else if (!isPoll) for (const key of cut) this.#spell.cut.add(key);
      world.note('source', `ends a listing early, leaving out ${cut.join(', ')}`);
      return this.#feed(query, following.slice(0, length));
    }
    const page = following.slice(0, fullLength);
    // A sweep by day asks for days. A list of all is a trial, whose rows are not copied.
    const isTrial =
      swarm.byDay !== 'no' &&
      !filter.includes(CREATED) &&
      (query.select?.includes(CREATED) ?? true);
    if (!isPoll && !isTrial)
      this.truth.noteListed(
        page.map((row) => this.truth.keyOf(row)),
        world.nowMs,
      );
    if (fullLength === Math.min(following.length, query.top)) return this.#feed(query, page);
    const link = linkAfter(url, this.truth.table, query, page, swarm.linksByOffset);
    return this.#feed(query, page, { '@odata.nextLink': link });
  }

  /** Offsets lose rows unseen when the table changes. That is excused only where keys were no option. */
  #noteDrift(skipped: readonly Row[]): void {
    const hasChanged = this.truth.changedAtMs >= (this.#spell.firstAskedAtMs ?? 0);
    const hadNoChoice = this.#world.swarm.paging !== 'auto' || this.#hasBeenPagedByKey;
    if (hasChanged && hadNoChoice) this.#withhold(skipped.map((row) => this.truth.keyOf(row)));
  }

  #lookUp(query: Query, matching: readonly Row[]): ErpResponse {
    const fault = this.#spell.lookupFault;
    // With any other setting, the row's own address still answers.
    if (this.#world.swarm.lookup === 'filter' && fault && fault !== 'denies' && fault !== 'capped')
      this.truth.unansweredAtMs = this.#world.nowMs;
    if (fault === 'rejects') return errorReply(400, 'This filter is not supported.');
    if (fault === 'fails') {
      this.#world.harmedAtMs = this.#world.nowMs;
      return errorReply(500, 'The query plan could not be made.');
    }
    const rows = fault === 'ignores the filter' ? this.truth.live() : matching;
    const limit = fault === 'denies' ? 0 : fault === 'capped' ? 1 : query.top;
    return this.#feed(query, rows.slice(0, Math.min(limit, this.#world.swarm.servedPageSize)));
  }

  #lookUpByPath(predicate: string): ErpResponse {
    const key = predicate.replace(/\w+=|[()']/g, '').replaceAll(',', '|');
    const row = this.#spell.lookupFault === 'denies' ? undefined : this.truth.rowOf(key);
    return row ? reply(200, this.#json(row)) : errorReply(404, 'There is no such row.');
  }

  #feed(query: Query, rows: readonly Row[], members: object = {}): ErpResponse {
    const value = `"value":[${rows.map((row) => this.#json(row, query.select)).join(',')}]`;
    const more = JSON.stringify(members).slice(1, -1);
    return reply(200, `{${more && `${more},`}${value}}`);
  }

  #json(row: Row, select?: readonly string[]): string {
    const random = this.#world.chanceOf('spelling');
    const spelling = { padsNumbers: random.chance(20), usesLegacyDates: random.chance(20) };
    return rowJson(this.truth.table, row, spelling, select);
  }

  #withhold(keys: Iterable<string>): void {
    this.truth.withhold(keys, this.#world.nowMs);
  }
}
