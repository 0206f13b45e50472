import { z } from 'zod';
import { Damaged } from '../../base/errors.js';
import type { ObjectStore, TextRow } from '../../base/ports.js';
import {
  compress,
  decodeDocument,
  decompress,
  encodeDocument,
  type Hashes,
  sha256Of,
  textOf,
  withMembers,
} from '../documents.js';
import { layout } from '../layout.js';

export const ROWS_PER_AUDIT_FILE = 10_000;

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

/** Stores one file of the rows that left in a merge. Each has its key under `_key`. */
export async function writeAuditFile(
  objects: ObjectStore,
  facts: Omit<DeletedRow, 'key' | 'row'>,
  part: number,
  left: readonly TextRow[],
): Promise<Hashes> {
  const lines = left.map(({ _key: key, ...row }) =>
    encodeDocument({ ...facts, key: key as string, row } satisfies DeletedRow),
  );
  const file = auditFile(facts.view, facts.readId, part);
  const bytes = await compress(lines.join(''));
  await objects.put(file, bytes);
  return { [file]: sha256Of(bytes) };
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
