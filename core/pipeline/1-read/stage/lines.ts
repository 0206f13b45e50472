import type { KeyParts } from '../../../base/exchange.js';
import { MAX_SLICES } from '../../../base/limits.js';
import { keyText } from '../../../schema/keys.js';
import { textOf } from '../../../storage/documents.js';
import type { DeadLetter } from '../../../storage/read/dead-letters.js';
import { ARCHIVED_HASH } from '../../../storage/staged-line.js';
import { ByteWriter } from './byte-writer.js';
import type { TypedRow } from './type-row.js';

const KEY = Buffer.from('{"k":');
const ORDER = Buffer.from(',"n":');
const HASH = Buffer.from(',"gone":false,"h":"');
const VALUES = Buffer.from('","v":[');

/**
 * A staged line. A dead letter has an empty hash and no values: its key counts as present and the
 * merge passes over it. `more` is further JSON members, each with its leading comma.
 */
export function writeRow(lines: ByteWriter, row: TypedRow | DeadLetter, order: number, more = '') {
  lines.piece(KEY).string(row.key).piece(ORDER).number(order).piece(HASH);
  if ('hash' in row) lines.ascii(row.hash).piece(VALUES).bytes(row.json).ascii(']');
  else lines.ascii('"');
  if (more) lines.json(more);
  lines.ascii('}\n');
}

export function rowLine(row: TypedRow | DeadLetter, order: number, more = ''): string {
  const line = new ByteWriter();
  writeRow(line, row, order, more);
  return textOf(line.written);
}

export function tombstoneLine(key: string, more = ''): string {
  return `{"k":${JSON.stringify(key)},"h":"","n":0,"gone":true${more}}\n`;
}

export function archivedLine(key: string, more = ''): string {
  return `{"k":${JSON.stringify(key)},"h":"${ARCHIVED_HASH}","n":0,"gone":false${more}}\n`;
}

/** A deleted row's key or a parent's, with its parts as the values. */
export function listedKeyLine(key: KeyParts): string {
  const text = keyText(key);
  return `{"k":${JSON.stringify(text)},"h":"","n":0,"gone":false,"v":${text}}\n`;
}

/** Later rows of a slice are newer, and no two rows of a read share an order, though it gains slices. */
export function orderOf(rowInSlice: number, slice: number, sliceCount: number): number {
  return rowInSlice * Math.max(sliceCount, MAX_SLICES) + slice;
}
