const LINE_FEED = 10;
/** A staged line begins with its key, which here is one whole number. */
const KEY_BYTES = 64;

const keyAt = (lines: Buffer, start: number) =>
  Number(/\d+/.exec(lines.toString('latin1', start, start + KEY_BYTES))?.[0]);

/** Tells new rows from known ones with no table, since the fake CRM gives each new row a higher key. */
export class NewRows {
  readonly #highestKeyByEntity = new Map<string, number>();
  readonly #highestKeyBeforeBatch = new Map<string, number>();

  /** How many of the `rows` lines, which are in the order of their keys, no earlier batch had. */
  among(batch: string, lines: Buffer, rows: number): number {
    if (rows === 0) return 0;
    const [entity = ''] = batch.split('/');
    const highest = this.#highestKeyByEntity.get(entity) ?? 0;
    const known = this.#highestKeyBeforeBatch.get(batch) ?? highest;
    const last = keyAt(lines, lines.lastIndexOf(LINE_FEED, -2) + 1);
    this.#highestKeyBeforeBatch.set(batch, known);
    this.#highestKeyByEntity.set(entity, Math.max(highest, last));
    if (last <= known) return 0;
    let newRows = rows;
    for (let at = 0; keyAt(lines, at) <= known; at = lines.indexOf(LINE_FEED, at) + 1) newRows--;
    return newRows;
  }
}
