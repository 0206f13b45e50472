import { isObject } from '../../../base/json.js';
import type { EntitySchema } from '../../../schema/types.js';
import { type Omissions, reachOf } from '../../../settings/omissions.js';
import { withShownAddresses } from '../../../source/omit/discreet-client.js';
import { PlainWords } from '../../../source/omit/plain-words.js';
import type { StepContext } from '../../context.js';

/** Where a message begins to quote the source. */
const QUOTE = /(\b(?:answered|the reply)\b[^(]*)(\(.*\))/s;
/** What follows a dead letter's reason in a message. */
const AFTER_REASON = ' `truecopy dead-letters`';

export type Cleaner = <T>(stored: T) => T;

/** Takes what is left out from the messages in a document, and from a verification's cells. */
export function messageCleaner(
  { entity, settings }: StepContext,
  schema: EntitySchema,
  omissions: Omissions,
): Cleaner {
  const reach = reachOf(omissions, schema);
  const cut = schema.columns.filter(({ source }) => reach.has(source));
  const sources = schema.columns.map(({ source }) => source);
  const words = new PlainWords([settings.source.url, entity.name, entity.path, ...sources]);

  const cleanText = (text: string) => {
    const withoutValues = cut.reduce(withoutGroup, cut.reduce(withoutReason, text));
    if (!QUOTE.test(text)) return withoutValues;
    const withoutQuote = withoutValues.replace(
      QUOTE,
      (_, lead, quote) => lead + words.keptOf(quote),
    );
    return withShownAddresses(withoutQuote, words);
  };
  const clean = (value: unknown): unknown => {
    if (typeof value === 'string') return cleanText(value);
    if (Array.isArray(value)) return value.map(clean);
    if (!isObject(value)) return value;
    // A cell that a verification found to differ.
    if ('copy' in value && cut.some(({ name }) => name === value.column)) {
      return { ...value, source: null, copy: null };
    }
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, clean(inner)]));
  };
  return clean as Cleaner;
}

/** A restatement names each group by its columns' values. */
function withoutGroup(text: string, { name }: { name: string }): string {
  if (!text.startsWith('Changes since the close')) return text;
  return text.replace(new RegExp(`, ${name} .*(?=: )`, 'g'), `, ${name} …`);
}

/** Why a value could not be typed begins with its column and the value, and may repeat it later. */
function withoutReason(text: string, { source }: { source: string }): string {
  const start = `: ${text}`.indexOf(`: ${source}: `);
  if (start < 0) return text;
  const end = text.lastIndexOf(AFTER_REASON);
  return `${text.slice(0, start)}${source} could not be typed.${end > start ? text.slice(end) : ''}`;
}
