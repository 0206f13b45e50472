import { contentHash } from '../../base/digest.js';
import { defused } from '../../base/spreadsheet.js';
import type { Column } from '../../schema/types.js';
import { UntypableValue, valueReader } from '../../schema/values.js';
import { type Materials, NotProven } from './materials.js';
import { packLayout } from './pack-layout.js';
import type { SealedLog } from './sealed-log.js';
import type { Values } from './sealed-read.js';

/** The last columns of reported.csv. */
export const OWN_COLUMNS = ['_loaded_at', '_run_id', '_key'];

/** Enough of a line of reported.csv to know its row again in a response. */
export interface ReportedRow {
  /** From 1, without the heading. */
  readonly number: number;
  /** The record of the merge that wrote it. No later response can be its source. */
  readonly merge: number;
  /** Of its cells, but for those in `kept`. */
  readonly digest: string;
  /** Its cells in the `keptColumns`, which may come from earlier responses than the others. */
  readonly kept?: readonly string[];
}

export interface ReportedRows {
  /** The positions in the schema of the columns that the file has. */
  readonly positions: readonly number[];
  /** Those of them that are `keptColumns`. */
  readonly keptPositions: readonly number[];
  /** By the key as the file spells it. */
  readonly byKey: Map<string, ReportedRow>;
  digestOf(values: Values): string;
  cellOf(values: Values, position: number): string;
}

export class UnknownLoad extends NotProven {}

export const isText = ({ type }: Column) => type === 'string' || type === 'json';

export async function readReportedRows(
  { linesOf }: Materials,
  { view, schema, merges, keptColumns }: SealedLog,
): Promise<ReportedRows> {
  const path = packLayout.table(view, 'reported');
  const fault = (text: string) => new NotProven(`${path} ${text}.`);
  const mergeAt = new Map(merges.map((merge) => [merge.atMs, merge]));
  const areText = schema.columns.map(isText);
  const readers = schema.columns.map((column) => valueReader(column, { isAllText: true }));
  const byKey = new Map<string, ReportedRow>();
  let positions: number[] | undefined;
  let [keptPositions, others]: [number[], number[]] = [[], []];
  const digestOfCells = (cellAt: (position: number) => string | undefined) =>
    contentHash(JSON.stringify(others.map(cellAt)));

  for await (const line of linesOf(path)) {
    if (!positions) {
      const names = line.slice(0, -OWN_COLUMNS.length);
      positions = names.map((name) => schema.columns.findIndex((column) => column.name === name));
      const isInOrder = positions.every((at, index, all) => at > (all[index - 1] ?? -1));
      if (!isInOrder || line.slice(names.length).join() !== OWN_COLUMNS.join())
        throw fault('has other columns than the commit log names');
      keptPositions = positions.filter((at) => keptColumns.has(at));
      others = positions.filter((at) => !keptColumns.has(at));
      continue;
    }
    const number = byKey.size + 1;
    const [loadedAt = '', runId, key = ''] = line.slice(positions.length);
    const merge = mergeAt.get(Date.parse(loadedAt));
    if (!merge || defused(merge.runId) !== runId)
      throw new UnknownLoad(
        `${path} names a load in row ${number} that the commit log does not have before the close.`,
      );
    if (byKey.has(key)) throw fault(`has the key of an earlier row in row ${number}`);
    const cells: string[] = [];
    try {
      for (const [index, at] of positions.entries())
        cells[at] = (areText[at] ? line[index] : readers[at]?.(line[index])) ?? '';
    } catch (error) {
      if (!(error instanceof UntypableValue)) throw error;
      throw fault(`has a cell in row ${number} that does not fit its column`);
    }
    const kept = keptPositions.length > 0 ? keptPositions.map((at) => cells[at] ?? '') : undefined;
    byKey.set(key, { number, merge: merge.number, digest: digestOfCells((at) => cells[at]), kept });
  }
  if (!positions) throw fault('is empty');

  const cellOf = (values: Values, at: number) =>
    areText[at] ? defused(values[at] ?? '') : (values[at] ?? '');
  const digestOf = (values: Values) => digestOfCells((at) => cellOf(values, at));
  return { positions, keptPositions, byKey, digestOf, cellOf };
}
