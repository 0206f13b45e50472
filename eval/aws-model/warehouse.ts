import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { DuckDbEngine } from '../../cli/laptop/duckdb-engine.js';
import type { ObjectStore, StateStore, TextRow } from '../../core/base/ports.js';
import { textLiteral } from '../../core/warehouse/sql/dialect.js';
import { rowsOf, tokenFor } from '../../core/warehouse/sql/render.js';
import { scratchObjects, scratchState } from '../extractors/scratch.js';
import { NewRows } from './new-rows.js';

/** A sampled warehouse holds the rows whose key is a multiple of this. */
export const SAMPLE_EVERY = 1000;
const END_OF_SAMPLED_KEY = Buffer.from('000\\"]"');
const LINE_FEED = 10;

const BATCH = /entity=\w+\/batch=[\w-]+/g;

export const batchesIn = (text: string): string[] => text.match(BATCH) ?? [];

interface WarehouseOptions {
  readonly isSampled?: boolean;
}

interface StagedFile {
  readonly files: 1;
  readonly sizeBytes: number;
  readonly rows: number;
  readonly omittedRows: number;
  /** Those of them that no earlier batch had. */
  readonly omittedNewRows: number;
}

/** Memory in the place of S3, and DuckDB in the place of Athena. Nothing here takes time. */
export class Warehouse {
  readonly objects: ObjectStore;
  readonly state: StateStore = scratchState();
  readonly engine: DuckDbEngine;
  readonly folder = mkdtempSync(join(tmpdir(), 'truecopy-model-'));
  readonly #batches = new Map<string, Map<string, StagedFile>>();
  readonly #newRows = new NewRows();

  static async open(options: WarehouseOptions = {}): Promise<Warehouse> {
    return new Warehouse(await DuckDBInstance.create(':memory:', { threads: '1' }), options);
  }

  private constructor(scratch: DuckDBInstance, { isSampled }: WarehouseOptions) {
    this.engine = new DuckDbEngine({ folder: this.folder, log: () => {}, scratch });
    const objects = scratchObjects(this.folder);
    const put: ObjectStore['put'] = (key, bytes) => {
      const [batch] = batchesIn(key);
      if (!batch) return objects.put(key, bytes);
      const lines = gunzipSync(bytes, { chunkSize: 2 ** 20 });
      const kept = isSampled ? sampleOf(lines) : lines;
      const rows = countLines(lines);
      const omittedRows = rows - countLines(kept);
      const omittedNewRows =
        omittedRows &&
        this.#newRows.among(batch, lines, rows) -
          this.#newRows.among(batch, kept, rows - omittedRows);
      const file: StagedFile = {
        files: 1,
        sizeBytes: bytes.length,
        rows,
        omittedRows,
        omittedNewRows,
      };
      this.#batches.set(batch, (this.#batches.get(batch) ?? new Map()).set(key, file));
      return objects.put(key, gzipSync(kept, { level: 1 }));
    };
    this.objects = { ...objects, put, isLocal: false };
  }

  /** A measure of the staged files that the statement reads, as often as it names them. */
  stagedFor(sql: string, measure: keyof StagedFile): number {
    return batchesIn(sql)
      .flatMap((batch) => [...(this.#batches.get(batch)?.values() ?? [])])
      .reduce((sum, file) => sum + file[measure], 0);
  }

  /** The statement's result, as if the lines left out of the sample were there, and new or unchanged. */
  async resultOf(sql: string): Promise<TextRow[]> {
    const rows = await this.query(sql);
    const [batch = ''] = batchesIn(sql);
    const omittedRows = this.stagedFor(batch, 'omittedRows');
    const columns = [...sql.matchAll(/ AS (\w+)/g)].map(([, name]) => name as string);
    if (omittedRows === 0 || !columns.includes('staged_rows')) return rows;
    const [sampled = Object.fromEntries(columns.map((name) => [name, null]))] = rows;
    const inserted = this.stagedFor(batch, 'omittedNewRows');
    const unchanged = omittedRows - inserted;
    const omitted = {
      staged_rows: omittedRows,
      staged_keys: omittedRows,
      inserted,
      unchanged,
      live_rows: unchanged,
    };
    const counts = Object.entries(omitted).map(([name, more]) => [
      name,
      `${Number(sampled[name]) + more}`,
    ]);
    return [{ ...sampled, ...Object.fromEntries(counts) }];
  }

  query(sql: string): Promise<TextRow[]> {
    return rowsOf(this.engine, { sql, token: tokenFor(sql) });
  }

  /** The size of the view's table as Athena would store it. */
  async asParquet(view: string): Promise<{ bytes: number; rows: number }> {
    const file = join(this.folder, `${view}.parquet`);
    const table = `"${this.engine.tablesDatabase}"."${view}__1"`;
    const [copied] = await this.query(`COPY ${table} TO ${textLiteral(file)} (COMPRESSION zstd)`);
    return { bytes: statSync(file).size, rows: Number(copied?.Count) };
  }

  async close(): Promise<void> {
    await this.engine.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

function countLines(lines: Buffer): number {
  let count = 0;
  for (let at = lines.indexOf(LINE_FEED); at >= 0; at = lines.indexOf(LINE_FEED, at + 1)) count++;
  return count;
}

function sampleOf(lines: Buffer): Buffer {
  const kept: Buffer[] = [];
  for (let at = lines.indexOf(END_OF_SAMPLED_KEY); at >= 0; ) {
    const end = lines.indexOf(LINE_FEED, at) + 1;
    kept.push(lines.subarray(lines.lastIndexOf(LINE_FEED, at) + 1, end));
    at = lines.indexOf(END_OF_SAMPLED_KEY, end);
  }
  return Buffer.concat(kept);
}
