import { z } from 'zod';

const pointer = z
  .string()
  .regex(/^(\/.*)?$/, 'write a JSON pointer, which starts with a slash, such as /data/items');
const parameter = z.string().min(1);
const path = z.string().min(1);

export const REVERSED_FLAG =
  'the flag looks reversed. `more` names one that is true while pages follow, and `last` one that is true at the end.';

const pastEnd = z
  .union([z.literal(404), z.literal('no-list')], { error: 'write 404 or no-list' })
  .optional()
  .describe('How the source answers a request past the end, if not with an empty list.');

const ofEveryPaging = {
  sizeParameter: parameter.optional().describe('The query parameter that takes pageSize.'),
  more: pointer.optional().describe('A flag that is true while more pages follow.'),
  last: pointer.optional().describe('A flag that is true on the last page.'),
  pastEnd,
};

const paging = z
  .discriminatedUnion('type', [
    z.strictObject({ type: z.literal('none'), pastEnd }),
    z.strictObject({
      type: z.literal('cursor'),
      parameter: parameter.default('cursor'),
      next: pointer.describe('Where a reply holds the next cursor.'),
      ...ofEveryPaging,
    }),
    z.strictObject({
      type: z.literal('link'),
      next: pointer
        .optional()
        .describe('Where a reply holds the next link. Default: the Link header.'),
      ...ofEveryPaging,
    }),
    z.strictObject({
      type: z.literal('page'),
      parameter: parameter.default('page'),
      first: z.int().min(0).default(1).describe('The number of the first page.'),
      ...ofEveryPaging,
    }),
    z.strictObject({
      type: z.literal('offset'),
      parameter: parameter.default('offset'),
      first: z.int().min(0).optional().describe('The offset of the first row. Default: 0.'),
      ...ofEveryPaging,
    }),
    z.strictObject({
      type: z.literal('key'),
      parameter: parameter.describe('The query parameter that takes the last key received.'),
      ...ofEveryPaging,
    }),
  ])
  .refine((way) => !('more' in way && 'last' in way), 'name one flag: `more` or `last`');

const gone = pointer
  .optional()
  .describe('A flag, in the row or in the reply around it, that marks the row as deleted.');

const lookup = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('path'),
    path: path.optional().describe("One row's path. Default: the entity's path, then /{key}."),
    row: pointer.default('').describe('Where the reply holds the row. Default: the whole reply.'),
    gone,
  }),
  z.strictObject({
    type: z.literal('batch'),
    parameter: parameter.describe('The query parameter that takes the keys.'),
    repeat: z.boolean().default(false).describe('Repeat the parameter instead of using commas.'),
    path: path.optional(),
    rows: pointer.optional(),
    gone,
  }),
]);

/** Set under `source` for every entity; an entity's own fields replace those of the same name. */
export const rest = z
  .strictObject({
    rows: pointer.describe('Where a reply holds its rows. Default: the whole reply.'),
    paging: paging.describe('How to ask for the next page.'),
    since: parameter.describe('The query parameter for rows stamped at or after a time.'),
    created: z
      .strictObject({ from: parameter, before: parameter })
      .describe('The query parameters for rows made at or after a time, and before one.'),
    keyRange: z
      .strictObject({ after: parameter, upTo: parameter })
      .describe('The query parameters for rows after a key, and up to and including one.'),
    fields: parameter.describe('The query parameter that names the members to send.'),
    times: z
      .enum(['iso', 'epoch-seconds', 'epoch-ms'])
      .describe('How the source writes times. Default: iso.'),
    count: z
      .strictObject({
        path: path.optional().describe("Default: the entity's path."),
        at: pointer.optional().describe('Where the reply holds the count.'),
        header: parameter.optional().describe('The header that holds the count.'),
      })
      .describe('Where the source says how many rows it has.'),
    lookup: lookup.describe('How to ask for a row by key before deleting it.'),
    deleted: z
      .strictObject({
        path,
        rows: pointer.optional(),
        key: parameter.optional().describe("Where its rows hold the deleted row's key."),
        since: parameter.optional(),
      })
      .describe('A route that lists deleted rows, paged like the entity.'),
  })
  .partial()
  .describe('How to read a source with protocol: rest.');

export type RestSettings = z.output<typeof rest>;
export type RestPaging = z.output<typeof paging>;
export type RestLookup = z.output<typeof lookup>;
