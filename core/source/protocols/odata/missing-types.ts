import type { Reference } from '../../../storage/raw/metadata.js';
import type { Csdl, Declaration } from './csdl.js';
import { navigationsOf } from './navigation.js';
import { attribute, children, type Element } from './xml.js';

/** The references, not yet followed, that may declare a type which some entity set needs. */
export function neededReferences(csdl: Csdl): Reference[] {
  if (!csdl.hasReferences) return [];
  const roots = [...csdl.roots.values()].map(typeNameOf);
  const names = new Set([...csdl.missingContainers, ...roots]);
  const types = new Set(roots.flatMap((name) => csdl.type(name) ?? []));
  for (const type of types) {
    const hierarchy = [...csdl.lineage(type), ...csdl.descendants(type)];
    for (const name of [baseNameOf(csdl, type), ...propertyTypesOf(hierarchy)]) names.add(name);
    for (const link of membersOf(hierarchy, 'NavigationProperty')) {
      if (attribute(link, 'ContainsTarget') === 'true') names.add(itemTypeOf(link));
    }
    for (const { target } of navigationsOf(csdl, type)) if (target) types.add(target);
  }
  const missing = [...names].filter((name): name is string => isMissing(csdl, name));
  const references = new Set(missing.flatMap((name) => csdl.referencesFor(name)));
  return [...references].filter(({ followed }) => !followed);
}

/**
 * Why the rows of this type cannot be described in full, if so. The type of a property may be
 * unknown for good, since a JSON column keeps any value. It may not be unknown for a while, since
 * the column would change its type back and forth.
 */
export function gapIn(csdl: Csdl, typeName: string | undefined): string | undefined {
  if (typeName === undefined) return undefined;
  const type = csdl.type(typeName);
  if (!type) return `their type ${whereIs(csdl, typeName)}`;
  const base = baseNameOf(csdl, type);
  if (isMissing(csdl, base)) return `their base type ${whereIs(csdl, base)}`;
  if (!csdl.hasReferences) return undefined;
  const delayed = propertyTypesOf([...csdl.lineage(type), ...csdl.descendants(type)]).find(
    (name) =>
      isMissing(csdl, name) && csdl.referencesFor(name).some(({ followed }) => followed?.mayPass),
  );
  return delayed && `the type ${whereIs(csdl, delayed)}`;
}

export function typeNameOf({ element }: Declaration): string | undefined {
  return attribute(element, 'EntityType') ?? attribute(element, 'Type');
}

function whereIs(csdl: Csdl, name: string): string {
  const references = csdl.referencesFor(name);
  const reference = references.find(({ followed }) => followed?.problem) ?? references[0];
  if (!reference) return `${name} is declared nowhere in $metadata`;
  const { uri, followed } = reference;
  const problem = followed ? (followed.problem ?? 'does not declare it') : 'was not read';
  return `${name} should be in ${uri}, which ${problem}`;
}

function isMissing(csdl: Csdl, name: string | undefined): name is string {
  return name !== undefined && /^(?!Edm\.).+\./.test(name) && !csdl.type(name);
}

/** What the oldest known ancestor derives from. */
function baseNameOf(csdl: Csdl, type: Declaration): string | undefined {
  return attribute(csdl.lineage(type)[0]?.element, 'BaseType');
}

/** A collection is kept as JSON whatever it holds, so the type of its items is not needed. */
function propertyTypesOf(hierarchy: readonly Declaration[]): string[] {
  return membersOf(hierarchy, 'Property')
    .map((property) => attribute(property, 'Type') ?? '')
    .filter((name) => !name.startsWith('Collection('));
}

function membersOf(hierarchy: readonly Declaration[], tag: string): Element[] {
  return hierarchy.flatMap(({ element }) => children(element, tag));
}

function itemTypeOf(link: Element): string | undefined {
  return attribute(link, 'Type')?.replace(/^Collection\((.*)\)$/, '$1');
}
