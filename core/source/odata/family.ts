import {
  COMPANY_OF_READ,
  type EntitySchema,
  FROM_PARENT,
  type ParentLink,
} from '../../schema/types.js';
import { isAnnotation } from '../../schema/values-json.js';
import type { EntitySettings, SourceSettings } from '../../settings/settings.js';
import { keyPartsReader, keyText } from '../../stage/keys.js';
import { Address, type QueryOptions } from '../address.js';
import { inBatches, oneAtATime, onlyFor, PATH_SEPARATOR } from '../batches.js';
import { companyMarker, fillCompany, sourceFor } from '../companies.js';
import type {
  Collection,
  KeyParts,
  Lookup,
  Page,
  Position,
  Selection,
  SourceRow,
} from '../source.js';
import { undeclaredGatherer } from '../undeclared.js';
import { HEADERS, ODataCollection, selectOf } from './collection.js';
import { allOf, KeyWriter } from './keys.js';
import type { Version } from './literals.js';
import { parseEntity, parseExpanded, parseFeed } from './replies.js';

/** A page of parents brings their rows along, so it is kept this many times shorter. */
const ROWS_PER_PARENT = 10;

/** A child's rows, read by paging its parents with `$expand`. The counts are those of the parents. */
export class FamilyCollection implements Collection {
  readonly scope: Collection['scope'];
  readonly pagings: Collection['pagings'];
  readonly counters: Collection['counters'];
  readonly lookups: Collection['lookups'];
  readonly relatives: Collection['relatives'];
  readonly #entity: EntitySettings;
  readonly #schema: EntitySchema;
  readonly #link: ParentLink;
  readonly #navigation: string;
  readonly #version: Version;
  readonly #address: Address;
  readonly #parents: ODataCollection;
  /** The parents, each with those of its rows that meet the condition. */
  readonly #parentsWithRows: (condition?: string) => ODataCollection;
  readonly #finishers: readonly ((row: SourceRow) => void)[];

  constructor(
    source: SourceSettings,
    entity: EntitySettings,
    schema: EntitySchema,
    company: string | undefined,
  ) {
    this.#entity = entity;
    this.#schema = schema;
    this.#link = schema.traits?.parent as ParentLink;
    this.#navigation = entity.parent?.navigation as string;
    this.#version = source.protocol === 'odata-v4' ? 4 : 2;
    const own = entity.parentEntity as EntitySettings;
    const parent = {
      ...own,
      query: { ...own.query, ...entity.query },
      headers: { ...own.headers, ...entity.headers },
      // A set of its own holds the rows of every parent, so a poll must follow them all.
      filter: this.#link.isOnlyWay ? own.filter : undefined,
      pageSize: Math.ceil(entity.pageSize / ROWS_PER_PARENT),
    };
    const parentsWith = (projection: QueryOptions) =>
      new ODataCollection(source, parent, this.#link.schema, company, projection);
    this.#address = new Address(sourceFor(source, parent), parent.path, company);
    const filter = entity.filter && `(${fillCompany(entity.filter, company)})`;
    this.#parentsWithRows = (condition) => parentsWith(this.#expansion(allOf([filter, condition])));
    this.#parents = this.#parentsWithRows();
    this.#finishers = [
      undeclaredGatherer(schema, isAnnotation),
      companyMarker(entity, schema, company),
    ];
    this.scope = { ...this.#parents.scope, navigation: this.#navigation, rows: entity.filter };
    this.pagings = this.#parents.pagings;
    this.counters = parentsWith({ $select: this.#parentKeyNames().join(',') }).counters;
    this.lookups = entity.lookup === 'none' ? [] : this.#lookups(parent.filter ?? filter);
    this.relatives = {
      request: (link) => this.#address.follow(link, HEADERS[this.#version]),
      parse: (response, parentKey) => {
        const family = this.#family(parentKey, parseFeed(response));
        return { rows: family.rows, families: [family] };
      },
    };
  }

  pageRequest({ stampedFromMs }: Selection, position: Position) {
    return this.#parents.pageRequest({ stampedFromMs }, position);
  }

  parsePage: Collection['parsePage'] = (response) =>
    this.#unfold(this.#parents.parsePage(response));

  #unfold({ rows: parents, next }: Page): Page {
    const readKey = keyPartsReader(this.#link.schema);
    const families = parents.map((parent) =>
      this.#family(readKey(parent), parseExpanded(parent, this.#navigation)),
    );
    return { rows: families.flatMap(({ rows }) => rows), next, families };
  }

  #family(parent: KeyParts, { rows, nextLink }: { rows: SourceRow[]; nextLink?: string }) {
    for (const row of rows) {
      for (const [index, source] of this.#link.on.entries()) {
        if (source.startsWith(FROM_PARENT)) Object.assign(row, { [source]: parent[index] });
      }
      for (const finish of this.#finishers) finish(row);
    }
    return { parent, rows, next: nextLink && this.#address.adopt(nextLink) };
  }

  #parentKeyNames(): string[] {
    return this.#link.schema.key.filter((part) => part !== COMPANY_OF_READ);
  }

  #expansion(filter: string | undefined): QueryOptions {
    const navigation = this.#navigation;
    const selected = selectOf(this.#entity, this.#schema);
    if (this.#version === 2) {
      const members = selected?.map((name) => `${navigation}/${name}`) ?? [navigation];
      return { $select: [...this.#parentKeyNames(), ...members].join(','), $expand: navigation };
    }
    const nested = [
      selected && `$select=${selected.join(',')}`,
      filter && `$filter=${filter}`,
    ].filter(Boolean);
    const $expand = nested.length > 0 ? `${navigation}(${nested.join(';')})` : navigation;
    return { $select: this.#parentKeyNames().join(','), $expand };
  }

  #partsOf(key: KeyParts, sources: readonly string[]): KeyParts {
    return sources.map((source) => key[this.#schema.key.indexOf(source)] ?? null);
  }

  /**
   * A source may cut a parent's rows short without saying so, and would cut them alike when asked
   * again. So the ways that name the row come before those that list the whole family.
   */
  #lookups(filter: string | undefined): Lookup[] {
    const ofParents = this.#parents.lookups.slice(-2);
    const byKey = ofParents.slice(0, 1).flatMap((lookup) => this.#keysLookup(lookup));
    // A key path cannot apply a filter, so it would call a row that left the scope present.
    const byPath = filter === undefined ? [this.#pathLookup()] : [];
    return [...byKey, ...byPath, ...ofParents.map((lookup) => this.#familyLookup(lookup))];
  }

  /** The parent, expanded to just the rows in question. Only v4 can say that. */
  #keysLookup(ofParents: Lookup): Lookup[] {
    const { on, ownKey } = this.#link;
    const own = ownKey.filter((source) => !on.includes(source));
    const writer = new KeyWriter({ ...this.#schema, key: own }, undefined, this.#version);
    if (this.#version === 2 || own.length === 0 || !writer.isExact) return [];
    const whole = this.#familyLookup(ofParents);
    const way = this.#parents.lookups.indexOf(ofParents);
    const request = (keys: readonly KeyParts[]) => {
      const parents = this.#parentsWithRows(
        writer.oneOf(keys.map((key) => this.#partsOf(key, own))),
      );
      return (parents.lookups[way] as Lookup).request([this.#partsOf(keys[0] ?? [], on)]);
    };
    const familyOf = (key: KeyParts) =>
      `${whole.parentOf?.(key)} ${writer.prefix(this.#partsOf(key, own))}`;
    const { group, canJoin } = inBatches(request, this.#entity.pageSize, familyOf);
    const groupAskable: Lookup['group'] = (keys) => group(whole.group(keys).flat());
    return [{ ...whole, namesOnlyParent: false, request, canJoin, group: groupAskable }];
  }

  /** One parent a request, since a reply cut short of a second one would look like its absence. */
  #familyLookup(ofParents: Lookup): Lookup {
    const parentKey = (key: KeyParts) => this.#partsOf(key, this.#link.on);
    const parentOf = (key: KeyParts) => keyText(parentKey(key));
    return {
      parentOf,
      namesOnlyParent: true,
      answersWith404: ofParents.answersWith404,
      group(keys) {
        const families = new Map<string, KeyParts[]>();
        for (const key of keys.filter((each) => ofParents.group([parentKey(each)]).length > 0)) {
          const family = families.get(parentOf(key)) ?? [];
          family.push(key);
          families.set(parentOf(key), family);
        }
        return [...families.values()];
      },
      canJoin: (group, key) => group.every((member) => parentOf(member) === parentOf(key)),
      request: ([key = []]) => ofParents.request([parentKey(key)]),
      parse: (response, keys) => {
        const page = this.#unfold(ofParents.parse(response, keys.map(parentKey)));
        return { ...page, next: page.next ?? page.families?.find(({ next }) => next)?.next };
      },
    };
  }

  #pathLookup(): Lookup {
    const { schema: parentSchema, on, ownKey } = this.#link;
    const parentKeys = new KeyWriter(parentSchema, undefined, this.#version);
    const ownKeys = new KeyWriter({ ...this.#schema, key: ownKey }, undefined, this.#version);
    const lookup: Lookup = {
      ...oneAtATime,
      answersWith404: true,
      request: ([key = []]) =>
        this.#address.request(
          { $select: selectOf(this.#entity, this.#schema)?.join(',') },
          HEADERS[this.#version],
          `${parentKeys.predicate(this.#partsOf(key, on))}/${encodeURIComponent(this.#navigation)}` +
            ownKeys.predicate(this.#partsOf(key, ownKey)),
        ),
      parse: (response, [key = []]) => {
        const rows = response.status === 404 ? [] : [parseEntity(response, ownKey)];
        return { rows: this.#family(this.#partsOf(key, on), { rows }).rows };
      },
    };
    return onlyFor((part) => !PATH_SEPARATOR.test(part), lookup, this.#schema);
  }
}
