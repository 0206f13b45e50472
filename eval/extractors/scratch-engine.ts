import { DuckDbEngine } from '../../cli/laptop/duckdb-engine.js';
import type { Engine } from '../../core/base/ports.js';

export function remembered<Key, T>(answers: Map<Key, T>, key: Key, ask: () => T): T {
  if (!answers.has(key)) answers.set(key, ask());
  return answers.get(key) as T;
}

/**
 * The laptop's engine, for a database that nothing else writes to. What it learnt of a table holds
 * until its own next write, which spares many statements.
 */
export class ScratchEngine extends DuckDbEngine {
  writeCount = 0;
  readonly #columns = new Map<string, ReturnType<Engine['columns']>>();
  readonly #snapshots = new Map<string, ReturnType<Engine['snapshot']>>();
  readonly #marks = new Map<string, Promise<string | undefined>>();

  override execute(...call: Parameters<Engine['execute']>) {
    this.writeCount++;
    this.#columns.clear();
    this.#snapshots.clear();
    this.#marks.clear();
    return super.execute(...call);
  }

  override merge(...[statement, target]: Parameters<Engine['merge']>) {
    this.writeCount++;
    this.#snapshots.delete(target.table);
    return super.merge(statement, target);
  }

  override columns(table: string) {
    return remembered(this.#columns, table, () => super.columns(table));
  }

  override async isAt(table: string, snapshot: string | null, pendingToken?: string) {
    const isThere = snapshot !== null && (await this.snapshot(table)) === snapshot;
    return isThere || super.isAt(table, snapshot, pendingToken);
  }

  override markOfViews(view: string) {
    return remembered(this.#marks, view, () => super.markOfViews(view));
  }

  override snapshot(table: string) {
    return remembered(this.#snapshots, table, () => super.snapshot(table));
  }
}
