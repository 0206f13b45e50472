import { unionOf } from '../../base/day-ranges.js';
import type { DayRange } from '../../base/exchange.js';
import {
  appendKeyFile,
  KEYS_PER_FILE,
  type KeyList,
  readKeyFiles,
  readKeySet,
} from '../../storage/key-list.js';
import { layout } from '../../storage/layout.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { statement } from '../../warehouse/sql/render.js';
import type { EngineContext, StepContext } from '../context.js';
import { foldResult } from '../long-result.js';
import { absenceValues } from './batch.js';
import { coverageValues } from './coverage.js';
import { groupOfKey } from './groups.js';

/** Of one company's missing keys. */
interface Listed {
  /** Those that nobody has approved. */
  unapprovedRows: number;
  /** Those that an `archive` rule covers, and how many of these nobody has approved. */
  coveredRows: number;
  unapprovedCoveredRows: number;
}

interface Listing {
  missing: KeyList;
  /** See `OpenRead.siblings`. A key with none has an empty pair, since only a list's last file may be short. */
  siblings?: KeyList;
  byCompany: [company: string, listed: Listed][];
  /** On which their rows were made. */
  days: DayRange[];
}

export const noneListed = (): Listed => ({
  unapprovedRows: 0,
  coveredRows: 0,
  unapprovedCoveredRows: 0,
});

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
  const coverage = limit ? undefined : await coverageValues(context, read);
  const values = { ...absenceValues(context, read), limit, coverage };
  const query = statement(context.engine(), 'missing-keys', values, seed);
  const folder = layout.missingKeys(entity.view, read.readId);
  const listing = await foldResult<Listing>(context, query, {
    start: { missing: emptyKeyList(folder), byCompany: [], days: [] },
    groupRows: KEYS_PER_FILE,
    async add(soFar, rows) {
      const keys = rows.map((row) => row._key as string);
      const byCompany = new Map(soFar.byCompany);
      for (const [at, key] of keys.entries()) {
        const company = groupOf(key);
        const listed = byCompany.get(company) ?? noneListed();
        const [isUnapproved, isCovered] = [
          !approvedKeys.has(key),
          rows[at]?._is_covered === 'true',
        ];
        if (isUnapproved) listed.unapprovedRows++;
        if (isCovered) listed.coveredRows++;
        if (isUnapproved && isCovered) listed.unapprovedCoveredRows++;
        byCompany.set(company, listed);
      }
      const days = new Set(rows.flatMap(({ created_day: day }) => (day ? Number(day) : [])));
      soFar.missing = await appendKeyFile(ports.objects, soFar.missing, keys);
      if (coverage?.family) {
        const pairs = rows.map((row) =>
          JSON.stringify(row._sibling ? [row._key, row._sibling] : []),
        );
        const list = soFar.siblings ?? emptyKeyList(layout.siblingKeys(entity.view, read.readId));
        soFar.siblings = await appendKeyFile(ports.objects, list, pairs);
      }
      soFar.byCompany = [...byCompany];
      soFar.days = unionOf([
        ...soFar.days,
        ...[...days].map((from) => ({ from, before: from + 1 })),
      ]);
    },
  });
  return { ...listing, byCompany: new Map(listing.byCompany) };
}

/** A list of its own for the keys that come before the covered ones, since a person approves just those. */
export async function listUncoveredKeys(
  { ports, entity }: StepContext,
  read: OpenRead,
  missing: KeyList,
): Promise<KeyList> {
  const count = missing.count - (read.coveredKeys ?? 0);
  let list = emptyKeyList(layout.uncoveredKeys(entity.view, read.readId));
  for await (const keys of readKeyFiles(ports.objects, { ...missing, count }))
    list = await appendKeyFile(ports.objects, list, keys.slice(0, count - list.count));
  return list;
}

const emptyKeyList = (folder: string): KeyList => ({ folder, count: 0, hashes: [] });
