import { unionOf } from '../../base/day-ranges.js';
import type { DayRange } from '../../base/exchange.js';
import { appendKeyFile, KEYS_PER_FILE, type KeyList, readKeySet } from '../../storage/key-list.js';
import { layout } from '../../storage/layout.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { statement } from '../../warehouse/sql/render.js';
import type { EngineContext } from '../context.js';
import { foldResult } from '../long-result.js';
import { absenceValues } from './batch.js';
import { groupOfKey } from './groups.js';

interface Listed {
  missing: KeyList;
  /** By company, how many of them nobody has approved. */
  unapproved: [company: string, rows: number][];
  /** On which their rows were made. */
  days: DayRange[];
}

/** Stores the keys that the table has and the read lacks, or only the first `limit`. */
export async function listMissingKeys(
  context: EngineContext,
  read: OpenRead,
  limit: number | undefined,
  seed: string,
) {
  const { ports, entity, state } = context;
  const { approved = [] } = companyState(state, read.company);
  const approvedKeys = await readKeySet(ports.objects, limit ? [] : approved);
  const groupOf = groupOfKey(read);
  const values = { ...absenceValues(context, read), limit };
  const query = statement(context.engine(), 'missing-keys', values, seed);
  const folder = layout.missingKeys(entity.view, read.readId);
  const listed = await foldResult<Listed>(context, query, {
    start: { missing: { folder, count: 0, hashes: [] }, unapproved: [], days: [] },
    groupRows: KEYS_PER_FILE,
    async add(soFar, rows) {
      const keys = rows.map((row) => row._key as string);
      const unapproved = new Map(soFar.unapproved);
      for (const group of keys.filter((key) => !approvedKeys.has(key)).map(groupOf))
        unapproved.set(group, (unapproved.get(group) ?? 0) + 1);
      const days = new Set(rows.flatMap(({ created_day: day }) => (day ? Number(day) : [])));
      soFar.missing = await appendKeyFile(ports.objects, soFar.missing, keys);
      soFar.unapproved = [...unapproved];
      soFar.days = unionOf([
        ...soFar.days,
        ...[...days].map((from) => ({ from, before: from + 1 })),
      ]);
    },
  });
  return { ...listed, unapproved: new Map(listed.unapproved) };
}
