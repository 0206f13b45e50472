import { randomBytes } from 'node:crypto';
import type { DuckDBInstance } from '@duckdb/node-api';
import { type Laptop, openLaptop } from '../../cli/laptop/open-laptop.js';
import type { EntityOutcome } from '../../core/base/outcome.js';
import type { Clock, Http, Ports, TextRow } from '../../core/base/ports.js';
import { drive } from '../../core/run/drive.js';
import { resolveSettings } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { DEMO_CLIENT } from '../erp/sign-in.js';
import { type Row, sqlNameOf, type Table } from '../plant/tables.js';
import { Random } from '../random.js';
import type { Extractor } from './extractor.js';
import { remembered, ScratchEngine } from './scratch-engine.js';

export interface TruecopyOptions {
  readonly folder: string;
  /** As written in truecopy.yaml. */
  readonly settings: unknown;
  readonly tables: readonly Table[];
  readonly clock: Clock;
  readonly seed: number;
  /** By default, the product's own client over the network. */
  readonly http?: Http;
  /** By default, those of the folder. */
  readonly stores?: Pick<Ports, 'objects' | 'state'>;
  /** Held open from run to run, and closed with the extractor. */
  readonly database: DuckDBInstance;
}

/** The product as `truecopy sync` runs it, one table at a time like the baselines. */
export class TruecopyExtractor implements Extractor {
  readonly #laptop: Laptop;
  readonly #engine: ScratchEngine;
  readonly #ports: Ports;
  readonly #settings: Settings;
  readonly #tables: readonly Table[];
  /** By table and then by query. They hold until a run of that table writes. */
  readonly #answers = new Map<Table, Map<string, Promise<TextRow[]>>>();
  #runs = 0;

  static async open(options: TruecopyOptions): Promise<TruecopyExtractor> {
    const env = { TRUECOPY_CLIENT_ID: DEMO_CLIENT.id, TRUECOPY_CLIENT_SECRET: DEMO_CLIENT.secret };
    const laptop = await openLaptop({ folder: options.folder, env, clock: options.clock });
    return new TruecopyExtractor(laptop, options);
  }

  private constructor(laptop: Laptop, options: TruecopyOptions) {
    const { folder, database } = options;
    const { source } = laptop.ports;
    const random = new Random(options.seed, 'truecopy');
    this.#laptop = laptop;
    this.#engine = new ScratchEngine({ folder, log: laptop.ports.log, scratch: database });
    this.#tables = options.tables;
    this.#settings = resolveSettings(options.settings, 'truecopy.yaml');
    this.#ports = {
      ...laptop.ports,
      ...options.stores,
      engine: this.#engine,
      random: () => random.next(),
      source: source && { ...source, http: options.http ?? source.http },
    };
  }

  async run(): Promise<number> {
    let errors = 0;
    for (const table of this.#tables) {
      if ((await this.sync(table, 'sync')).verdict !== 'ok') errors++;
    }
    return errors;
  }

  async sync(table: Table, action: 'sync' | 'sweep'): Promise<EntityOutcome> {
    const run = { action, entities: [table.name], runId: `run-${++this.#runs}` };
    const { writeCount } = this.#engine;
    const { entities } = await drive(this.#settings, this.#ports, run);
    if (this.#engine.writeCount > writeCount) this.#answers.delete(table);
    return entities[0] as EntityOutcome;
  }

  rows(table: Table): Promise<readonly Row[]> {
    const list = Object.keys(table.columns).map((name) => `${sqlNameOf(name)} AS "${name}"`);
    return this.#select(list.join(', '), table);
  }

  async keys(table: Table): Promise<Iterable<string>> {
    const key = `concat_ws('|', ${table.key.map(sqlNameOf).join(', ')})`;
    // As one cell, since this is asked after every run.
    const [all] = await this.#select(`string_agg(${key}, chr(10)) AS keys`, table);
    return all?.keys?.split('\n') ?? [];
  }

  /** A table that no run has managed to make has no rows. */
  #select(list: string, table: Table): Promise<TextRow[]> {
    const view = sqlNameOf(table.name);
    const answers = remembered(this.#answers, table, () => new Map());
    return remembered(answers, list, () =>
      this.query(`SELECT ${list} FROM ${view}`).catch((error) => {
        if (String(error).includes(`${view} does not exist`)) return [];
        throw error;
      }),
    );
  }

  async query(sql: string): Promise<TextRow[]> {
    const rows: TextRow[] = [];
    const token = randomBytes(32).toString('hex');
    for await (const row of this.#engine.query({ sql, token })) rows.push(row);
    return rows;
  }

  async close(): Promise<void> {
    await this.#engine.close();
    await this.#laptop.close();
  }
}
