import { z } from 'zod';
import { Damaged } from '../errors.js';
import { layout } from '../layout.js';
import { inGroups } from '../plan/key-list.js';
import type { Dialect, ObjectStore, TextRow } from '../ports.js';
import type { Hashes } from '../raw/ledger.js';
import type { EntitySchema } from '../schema/types.js';
import { storedValue } from '../sql/columns.js';
import {
  compress,
  decodeDocument,
  decompress,
  encodeDocument,
  sha256Of,
  textOf,
  withMembers,
} from '../stored.js';

const ROWS_PER_FILE = 10_000;

/** One line of a delete audit. */
export interface DeletedRow {
  readonly view: string;
  readonly runId: string;
  readonly readId: string;
  readonly deletedAt: string;
  /** Canonical: a JSON array of the key's parts. */
  readonly key: string;
  /** By the view's column names. */
  readonly row: TextRow;
}

/** Parts count from 1. */
export function auditFile(view: string, readId: string, part: number): string {
  return layout.filePart(layout.audit(view, readId), part, 'json.gz');
}

/** Each as text, from the table row `b`. */
export function auditedColumns(dialect: Dialect, schema: EntitySchema) {
  return schema.columns.flatMap(({ name, retired }, index) =>
    retired === 'excluded'
      ? []
      : [{ name, value: storedValue(dialect, schema, index, 'b', 'varchar') }],
  );
}

/** Stores the rows that left in one merge. Each has its key under `_key`. */
export async function writeAudit(
  objects: ObjectStore,
  facts: Omit<DeletedRow, 'key' | 'row'>,
  left: AsyncIterable<TextRow>,
  onKey: (key: string) => void = () => {},
): Promise<{ rows: number; files: Hashes }> {
  const files: Record<string, string> = {};
  let rows = 0;
  for await (const group of inGroups(left, ROWS_PER_FILE)) {
    const lines = group.map(({ _key: key, ...row }) => {
      onKey(key as string);
      return encodeDocument({ ...facts, key: key as string, row } satisfies DeletedRow);
    });
    const file = auditFile(facts.view, facts.readId, rows / ROWS_PER_FILE + 1);
    const bytes = await compress(lines.join(''));
    await objects.put(file, bytes);
    files[file] = sha256Of(bytes);
    rows += group.length;
  }
  return { rows, files };
}

const checkedRow = withMembers<DeletedRow>({ key: z.string(), row: z.object({}) });

export async function firstDeletedRows(
  objects: ObjectStore,
  view: string,
  readId: string,
  maxRows: number,
): Promise<DeletedRow[]> {
  const key = auditFile(view, readId, 1);
  const damaged = (how: string) =>
    new Damaged(`${objects.locate(key)} ${how}.`, '`truecopy sync` makes it again from raw.');
  const bytes = await objects.get(key);
  if (!bytes) throw damaged('is missing');
  const text = await decompress(bytes).then(textOf, () => {
    throw damaged('is damaged');
  });
  return text
    .trimEnd()
    .split('\n', maxRows)
    .map((line) => decodeDocument(line, objects.locate(key), checkedRow));
}
