import { commentFrom } from '../../../schema/comments.js';
import type { EntitySchema, PropertyComments } from '../../../schema/types.js';
import type { EntitySettings, SourceSettings } from '../../../settings/settings.js';
import { type Csdl, csdlOf, type Declaration, placesOf } from './csdl.js';
import { declarationsOf } from './declared.js';
import { attribute, children, type Element } from './xml.js';

/** Shortest first. Some services use the usual alias without declaring it. */
const TERMS = [
  ['com.sap.vocabularies.Common.v1.Label', 'Common.Label'],
  ['com.sap.vocabularies.Common.v1.QuickInfo', 'Common.QuickInfo'],
  ['Org.OData.Core.V1.Description', 'Core.Description'],
  ['Org.OData.Core.V1.LongDescription', 'Core.LongDescription'],
];
/** What CAP serves for a label that it has no translation of. */
const PLACEHOLDER = /^\{@?i18n>[^}]*\}$/;

/** What `$metadata` says that the entity's properties mean. */
export function describedComments(
  source: SourceSettings,
  entity: EntitySettings,
  schema: EntitySchema,
  metadata: Uint8Array,
): PropertyComments {
  const csdl = csdlOf(metadata);
  const { type, set } = declarationsOf(source, entity, schema, metadata);
  const wanted = new Set(schema.columns.map((column) => column.source));
  const comments = new Map<string, string>();
  for (const owner of type ? [...csdl.lineage(type), ...csdl.descendants(type)] : []) {
    for (const element of children(owner.element, 'Property')) {
      const name = attribute(element, 'Name') ?? '';
      if (!wanted.has(name) || comments.has(name)) continue;
      const comment = commentFrom(textsOf(csdl, element, placesOf(element, owner, [set, type])));
      if (comment) comments.set(name, comment);
    }
  }
  return Object.fromEntries(comments);
}

function textsOf(csdl: Csdl, property: Element, places: readonly Declaration[]): string[] {
  const [label, quickInfo, description, longDescription] = TERMS.map((spellings) => {
    const annotation = places
      .flatMap((place) => spellings.map((term) => csdl.annotation(place, term)))
      .find(Boolean);
    return attribute(annotation, 'String') ?? annotation?.String;
  });
  const [documentation] = children(property, 'Documentation');
  return [
    label ?? attribute(property, 'label'),
    quickInfo ?? attribute(property, 'quickinfo'),
    description ?? documentation?.Summary,
    longDescription ?? documentation?.LongDescription,
  ].filter((text): text is string => typeof text === 'string' && !PLACEHOLDER.test(text));
}
