import type { Engine } from '../../base/ports.js';
import type { EntitySchema } from '../../schema/types.js';
import { SPELLINGS } from './dialect.js';

/** The key, the hash, the time and the run. */
const OWN_COLUMNS = 4;

/** How many statements it takes to write or compare so many rows. */
export function partCount({ maxStatementValues }: Engine, rows: number, schema: EntitySchema) {
  const values = rows * (schema.columns.length + OWN_COLUMNS);
  return Math.max(1, Math.ceil(values / (maxStatementValues ?? Infinity)));
}

/** Gives the condition that a key lies in one part, which then has every version of its row. */
export function partTest({ dialect }: Engine, index: number, count: number) {
  return (key: string) => `${SPELLINGS[dialect].textHash(key)} % ${count} = ${index}`;
}

/** That condition on a staged line, and on the rows `t`, `s` and `h`. Undefined where there is one part. */
export function partValues(engine: Engine, index: number, count: number) {
  if (count === 1) return undefined;
  const holds = partTest(engine, index, count);
  const [ofTarget, ofSource, ofHistory] = ['t', 's', 'h'].map((row) => holds(`${row}."_key"`));
  return { ofLine: holds('k'), ofTarget, ofSource, ofHistory };
}

export type PartValues = ReturnType<typeof partValues>;
