import type { Csdl, Declaration } from './csdl.js';
import { attribute, children, type Element } from './xml.js';

export interface Navigation {
  readonly name: string;
  readonly target: Declaration | undefined;
  readonly leadsToMany: boolean;
  readonly isContained: boolean;
  /** This type's property by the target's, as far as `$metadata` ties them together. */
  on(): Readonly<Record<string, string>>;
}

export function navigationsOf(csdl: Csdl, type: Declaration): Navigation[] {
  return linksOf(csdl, type).map((link) => {
    const association = csdl.type(attribute(link, 'Relationship'));
    return {
      name: attribute(link, 'Name') ?? '',
      isContained: attribute(link, 'ContainsTarget') === 'true',
      ...(association ? throughAssociation(csdl, link, association.element) : direct(csdl, link)),
    };
  });
}

function linksOf(csdl: Csdl, type: Declaration): Element[] {
  return csdl.lineage(type).flatMap(({ element }) => children(element, 'NavigationProperty'));
}

/** Up to v3. */
function throughAssociation(csdl: Csdl, link: Element, association: Element) {
  const end = children(association, 'End').find(
    (candidate) => attribute(candidate, 'Role') === attribute(link, 'ToRole'),
  );
  const namesOf = (side: string) =>
    children(association, 'ReferentialConstraint', side, 'PropertyRef').map((reference) =>
      attribute(reference, 'Name'),
    );
  const principal = namesOf('Principal');
  return {
    target: csdl.type(attribute(end, 'Type')),
    leadsToMany: attribute(end, 'Multiplicity') === '*',
    on: () => Object.fromEntries(namesOf('Dependent').map((name, at) => [name, principal[at]])),
  };
}

/** The standard puts the constraint on the way back. Business Central also puts it on the way there. */
function direct(csdl: Csdl, link: Element) {
  const written = attribute(link, 'Type') ?? '';
  const target = csdl.type(written.replace(/^Collection\((.*)\)$/, '$1'));
  const pairs = (element: Element | undefined, ...sides: string[]) =>
    children(element, 'ReferentialConstraint').map((constraint) =>
      sides.map((side) => attribute(constraint, side)),
    );
  const wayBack = () =>
    target &&
    linksOf(csdl, target).find((each) => attribute(each, 'Name') === attribute(link, 'Partner'));
  return {
    target,
    leadsToMany: written.startsWith('Collection('),
    on: () =>
      Object.fromEntries([
        ...pairs(link, 'ReferencedProperty', 'Property'),
        ...pairs(wayBack(), 'Property', 'ReferencedProperty'),
      ]),
  };
}
