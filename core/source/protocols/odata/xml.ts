import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { XMLParser } from 'fast-xml-parser';
import { LimitExceeded, messageOf, SourceFailed } from '../../../base/errors.js';
import { UnreadableBody } from '../../../base/exchange.js';
import { MAX_METADATA_BYTES, MAX_NESTING } from '../../../base/limits.js';

/** An element: attributes under `@Name`, children under their tag, both without their prefix. */
export type Element = Readonly<Record<string, unknown>>;

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  removeNSPrefix: true,
  parseTagValue: false,
  maxNestedTags: MAX_NESTING,
  jPath: false,
});

export function attribute(element: Element | undefined, name: string): string | undefined {
  return element?.[`@${name}`] as string | undefined;
}

/** The elements at a path of tags below `parent`. */
export function children(parent: Element | undefined, ...tags: string[]): Element[] {
  let elements = parent ? [parent] : [];
  for (const tag of tags) {
    elements = elements.flatMap((element) => [element[tag] ?? []].flat() as Element[]);
  }
  return elements;
}

export function parseEdmx(bytes: Uint8Array): Element {
  if (bytes.length > MAX_METADATA_BYTES) {
    throw new LimitExceeded(`$metadata is larger than ${MAX_METADATA_BYTES / 2 ** 20} MB.`);
  }
  const text = legacyHookDecode(bytes).trim();
  if (!/<(\w+:)?Edmx[\s>]/.test(text)) {
    throw new UnreadableBody(
      'it is not OData $metadata: perhaps a sign-in page or a wrong address',
    );
  }
  if (/<!(DOCTYPE|ENTITY)/i.test(text)) {
    throw new SourceFailed('$metadata holds a DOCTYPE or an entity declaration, which is refused.');
  }
  try {
    return children(parser.parse(text, true), 'Edmx')[0] ?? {};
  } catch (cause) {
    if (/nested/i.test(messageOf(cause))) {
      throw new LimitExceeded(`$metadata nests more than ${MAX_NESTING} levels deep.`, { cause });
    }
    const detail = messageOf(cause).replace(/\s+/g, ' ').slice(0, 160);
    throw new UnreadableBody(`$metadata is cut off or is not well-formed XML (${detail})`, {
      cause,
    });
  }
}
