import { SettingsError } from '../../base/errors.js';
import { didYouMean } from '../../settings/nearest.js';
import { PRESETS, type Preset } from '../../settings/presets.js';
import type { EntitySetModel } from '../../source/protocols/odata/model.js';
import { findOwners, type ParentSet } from './owners.js';
import {
  type LeftOut,
  type Proposal,
  type ProposedEntity,
  proposalOf,
} from './proposal/proposal.js';
import {
  canBeNull,
  hasTimeApart,
  holdsDays,
  likelyCreation,
  likelyStamp,
} from './proposal/stamp.js';

export const NOT_NAMED = '--entities did not name them';

/** A day in an unknown zone can end up to 12 hours after that day in UTC. */
const LOCAL_DAY_OVERLAP = '13h';

export interface Service {
  readonly url: string;
  readonly metadata: Uint8Array;
  readonly sets: readonly EntitySetModel[];
  readonly preset: Preset | undefined;
}

/** What asking the service has shown, by the name of each set. */
interface SetFindings {
  /** The status with which it refuses to be listed. */
  readonly unlisted: ReadonlyMap<string, number>;
  /** Any other reason to leave it out. */
  readonly obstacles: ReadonlyMap<string, string>;
}

/**
 * Keeps each set, or says why not. With `names`, only those are considered, and the parents without
 * which they cannot be read.
 */
export function proposeSets(
  service: Service,
  names: readonly string[] | undefined,
  findings?: SetFindings,
): Proposal {
  const { url, metadata, sets, preset } = service;
  const owners = findOwners(metadata, sets);
  const rootName = /\/(\w+)\([^/]*\)$/.exec(url)?.[1];
  const root = sets.find(({ name }) => name === rootName);
  const needsParent = ({ name, capabilities }: EntitySetModel) =>
    !capabilities.isReadable ||
    findings?.unlisted.has(name) ||
    preset?.underParentOnly?.test(name) === true;
  const canBeParent = (set: EntitySetModel) =>
    !obstacleOf(set, root) && !needsParent(set) && !findings?.obstacles.has(set.name);
  const parts = sets.flatMap((set): Part[] => [
    { model: set, owner: owners.of(set, needsParent(set)), isOnlyWay: needsParent(set) },
    ...(canBeParent(set) ? owners.containedIn(set).map(containedPart) : []),
  ]);
  const named = names?.map((name) => findPart(parts, name)) ?? parts;
  const wanted = new Set(
    named.flatMap(({ model, owner, isOnlyWay }) => [model, isOnlyWay && owner?.set]),
  );
  const canFollow = ({ set }: ParentSet) => wanted.has(set) && canBeParent(set);
  // Without asking, `or` across two properties is known to work only in S/4HANA.
  const canPair = findings !== undefined || preset === PRESETS.s4hana;
  return proposalOf(
    parts.map(({ model, owner, isOnlyWay }): ProposedEntity | LeftOut => {
      const { name } = model;
      if (!wanted.has(model)) return { name, reason: NOT_NAMED };
      const parent = owner && canFollow(owner) ? owner : undefined;
      const noParent = parent ? undefined : whyNotListed(findings?.unlisted.get(name));
      const reason =
        findings?.obstacles.get(name) ??
        (isOnlyWay ? (keyObstacleOf(model) ?? noParent) : obstacleOf(model, root));
      if (reason) return { name, reason };
      const follows =
        !likelyStamp(model.properties) && parent && likelyStamp(parent.set.properties);
      return parent && (isOnlyWay || follows)
        ? proposeChild(model, parent, isOnlyWay)
        : proposeSet(model, canPair ? metadata : undefined);
    }),
  );
}

/** A set, or rows that a set contains. */
interface Part {
  readonly model: EntitySetModel;
  readonly owner: ParentSet | undefined;
  readonly isOnlyWay: boolean;
}

function containedPart(owner: ParentSet): Part {
  const name = `${owner.set.name}_${owner.child.navigation}`;
  return { model: { ...owner.child.model(), name }, owner, isOnlyWay: true };
}

function findPart(parts: readonly Part[], name: string): Part {
  const part = parts.find(({ model }) => model.name === name);
  if (part) return part;
  const names = parts.map(({ model }) => model.name);
  const hint = didYouMean(name, names) || ' Leave out --entities to see them all.';
  throw new SettingsError(`The service has no entity set ${name}.${hint}`);
}

function whyNotListed(status: number | undefined): string {
  if (status === 403) return 'the service answers 403: this user may not read them';
  const answer = status ? ` (it answers ${status})` : '';
  return `the service does not let them be read as a list${answer}. If a parent lists them, name it under \`parent\``;
}

function obstacleOf(set: EntitySetModel, root: EntitySetModel | undefined): string | undefined {
  if (root && !root.links.includes(set.name)) {
    return `they are not found under ${root.name}(...), where source.url ends`;
  }
  const needsFilter = 'the service demands a filter. To copy one, give it `filter: ...`';
  return keyObstacleOf(set) ?? (set.capabilities.requiresFilter ? needsFilter : undefined);
}

function keyObstacleOf({ key, properties, gap }: EntitySetModel): string | undefined {
  if (gap) return `their rows cannot be described: ${gap}`;
  const isUsable =
    key.length > 0 && key.every((part) => properties.some(({ source }) => source === part));
  return isUsable ? undefined : 'they declare no usable key. To copy one, give it `key: [...]`';
}

function proposeChild(model: EntitySetModel, owner: ParentSet, isOnlyWay: boolean): ProposedEntity {
  const { set, child, on } = owner;
  const parent = {
    entity: set.name,
    navigation: child.navigation,
    ...(Object.keys(on).length > 0 && { on }),
    ...(isOnlyWay && { only: true }),
  };
  const remarks = [`key ${model.key.join(', ')}`];
  if (isOnlyWay) remarks.push(`read under ${set.name}`);
  if (!likelyStamp(set.properties)) return { name: model.name, settings: { parent }, remarks };
  // Rows that have a stamp of their own are unlikely to move their parent's.
  const ownPace = likelyStamp(model.properties) && { sweepEvery: '1h' };
  remarks.push(ownPace ? 'all read hourly' : `polled when the stamp of ${set.name} moves`);
  return { name: model.name, settings: { parent, ...ownPace }, remarks };
}

/** With `metadata`, a stamp that can be null is paired with the time of creation. */
function proposeSet(model: EntitySetModel, metadata: Uint8Array | undefined): ProposedEntity {
  const { name, key, properties, isOpen } = model;
  const stamp = likelyStamp(properties);
  const remarks = [`key ${key.join(', ')}`];
  if (!stamp) remarks.push('no stamp');
  if (isOpen) remarks.push('open type');
  const grain = stamp &&
    !holdsDays(stamp) &&
    hasTimeApart(stamp, properties) && { stampGrain: 'day' };
  const byDay = stamp && (grain || holdsDays(stamp)) && { ...grain, overlap: LOCAL_DAY_OVERLAP };
  if (byDay) remarks.push('stamped by the day, in a zone not stated');
  const made = stamp && metadata && canBeNull(metadata, model, stamp) && likelyCreation(properties);
  const settings = stamp
    ? { stamp: stamp.source, ...(made && { insertStamp: made.source }), ...byDay }
    : {};
  return { name, settings, remarks };
}
