import { TruecopyError } from '../../base/errors.js';
import type { SourceRow } from '../../base/exchange.js';
import { listsParents, type Slice, stagedRowsOf } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import type { Readers, Trial } from './trial.js';

export function hasherWithoutKey({ schema, typeRow }: Readers) {
  const sameKey = Object.fromEntries(schema.key.map((part) => [part, '0']));
  return (row: SourceRow): string | undefined => {
    const typed = typeRow({ ...row, ...sameKey });
    return 'hash' in typed ? typed.hash : undefined;
  };
}

/**
 * A poll that begins with the key that the whole list begins with may just be numbering its rows.
 * It is, if the list has an older row under one of its keys, since a stamp does not go back; or if
 * the row that the list began with now stands under another key.
 */
export async function checkKey(trial: Trial): Promise<void> {
  const { context, read, readers } = trial;
  const { cursor, selection } = read.slices[0] as Slice;
  const { firstKey, firstRow } = companyState(context.state, read.company).habits ?? {};
  const isSuspect = firstKey !== undefined && cursor.firstKey === firstKey && !listsParents(read);
  if (!isSuspect || stagedRowsOf(read) === 0) return;

  const stampOf = (row: SourceRow) => readers.readStamp(row) ?? '';
  const polled = (await trial.firstPage(selection))?.rows ?? [];
  const stamps = new Map(polled.map((row) => [trial.keyOf(row), stampOf(row)]));
  const hashOf = hasherWithoutKey(readers);
  const belies = (row: SourceRow) =>
    stampOf(row) < (stamps.get(trial.keyOf(row)) ?? '') ||
    (firstRow !== undefined && trial.keyOf(row) !== firstKey && hashOf(row) === firstRow);
  const witness = (await trial.firstPage({}))?.rows.find(belies);
  if (!witness) return;
  throw new TruecopyError(
    'duplicate-keys',
    `The key ${trial.keyOf(witness)} of ${read.settings.entity.name} stands for one row in one reply and for another in the next, ` +
      `so ${read.schema.key.join(', ')} only numbers each reply. Nothing was changed. Set \`key\` to the properties that identify a row, with a new \`view\`.`,
  );
}
