import { stepsOf } from '../../base/pointer.js';
import { type Column, type EntitySchema, UNDECLARED_PROPERTIES } from '../../schema/types.js';
import type { BatchCounts, LostColumn } from '../../storage/read/evidence.js';
import type { Members } from '../../storage/read/members.js';
import { membersOf, type OpenRead } from '../../storage/read/open-read.js';
import { companyState } from '../../storage/state/entity.js';
import { indexOfSource, storedValue } from '../../warehouse/sql/columns.js';
import { rowsOf, statement } from '../../warehouse/sql/render.js';
import type { EngineContext, StepContext } from '../context.js';
import { batchValues } from './batch.js';

// A permission that is withdrawn, or a member that is renamed, looks like an edit that empties one
// column of every row. Such a column keeps its values until a person has decided.

/** A few rows may keep theirs, such as the user's own. */
const LOST_SHARE = 0.9;
/** Fewer can be cleared by hand, unless they are all that there are. */
const FEW_VALUES = 5;
/** So many are not, however small a share of the table they are. */
const MANY_VALUES = 100;

type Lost = Record<string, LostColumn>;

/** Of those found earlier, the columns that this read must still not blank. */
export function columnsStillLost({ state }: StepContext, read: OpenRead): Lost {
  const members = read.kind === 'sweep' ? membersOf(read) : undefined;
  const { lost = {} } = companyState(state, read.company);
  const isStillLost = ([source, { share, approvedFrom = Infinity }]: [string, LostColumn]) => {
    const index = indexOfSource(read.schema, source);
    if (!read.schema.columns[index] || read.schema.columns[index].retired) return false;
    if ((read.schema.hashSalt ?? 0) >= approvedFrom) return false;
    return !members?.rows || (members.filled[index] ?? 0) / members.rows <= share / 2;
  };
  return Object.fromEntries(Object.entries(lost).filter(isStillLost));
}

/** It costs a query only where the rows, as they were counted on their way in, give cause for one. */
export async function columnsNewlyLost(
  context: EngineContext,
  read: OpenRead,
  batch: BatchCounts,
  seed: string,
): Promise<Lost> {
  const { table } = context.state;
  const now = membersOf(read);
  if (!table || !now?.rows) return {};
  const { members: before, lost = {} } = companyState(context.state, read.company);
  const isPoll = read.kind !== 'sweep';
  const suspects = comparable(table.schema, read.schema).filter(
    ({ source, index }) =>
      !Object.hasOwn(lost, source) &&
      (source !== UNDECLARED_PROPERTIES || expectsOthers(read, before)) &&
      isSuspect({ before, now, index }, batch, isPoll),
  );
  if (suspects.length === 0) return {};

  const engine = context.engine();
  const compared = suspects.map(({ index }) => {
    const stored = storedValue(engine.dialect, table.schema, index, 't');
    const isText = table.schema.columns[index]?.type === 'string';
    return { position: index + 1, stored: isText ? `nullif(${stored}, '')` : stored };
  });
  const values = { ...batchValues(context, read), compared };
  const query = statement(engine, 'blanked-columns', values, seed);
  const [counts = {}] = await rowsOf(engine, query);
  const rows = Number(counts.stored_rows);
  const successors = now.others.filter((name) => !before?.others.includes(name));
  const found = suspects.flatMap(({ source, index }) => {
    const had = Number(counts[`had_${index + 1}`]);
    const blanked = Number(counts[`blanked_${index + 1}`]);
    const isAbsent = now.present[index] === 0;
    const isGone =
      (hasVanished({ before, now, index }) && (isPoll || rows > 1)) ||
      // One value may have been cleared just as a member was added.
      (isAbsent && successors.length > 0 && (isPoll || had > 1));
    const isOverCap = blanked * 100 > rows * context.entity.maxDeletePercent;
    const isMany =
      blanked >= MANY_VALUES ||
      (blanked >= FEW_VALUES && isOverCap) ||
      (blanked > 1 && blanked === rows);
    // New rows alone can show that a member is gone, and a poll's word is checked by a sweep.
    const isLost = isGone ? had > 0 || isPoll : isMany && blanked >= had * LOST_SHARE;
    const column: LostColumn = { values: had, share: had / rows, isAbsent, successors };
    return isLost ? [[source, column] as const] : [];
  });
  return Object.fromEntries(found);
}

/** A member may have left that column because it has got its own, or is now excluded. */
function expectsOthers({ schema, settings }: OpenRead, before: Members | undefined): boolean {
  const spokenFor = [
    ...schema.columns.map(({ source }) => source),
    ...(settings.entity.exclude ?? []),
  ];
  const members = spokenFor.map((name) => (name.startsWith('/') ? stepsOf(name)[0] : name));
  return !!before?.others.length && before.others.every((name) => !members.includes(name));
}

function comparable(stored: EntitySchema, read: EntitySchema) {
  return stored.columns.flatMap(({ source }, index) =>
    (read.columns[index] as Column).retired || read.key.includes(source) ? [] : [{ source, index }],
  );
}

interface Counted {
  /** Undefined where no sweep has counted yet. */
  readonly before: Members | undefined;
  readonly now: Members;
  readonly index: number;
}

/** Every row had the member, and now none has. */
function hasVanished({ before, now, index }: Counted): boolean {
  return now.present[index] === 0 && !!before?.rows && before.present[index] === before.rows;
}

function isSuspect(counted: Counted, { updated, inserted }: BatchCounts, isPoll: boolean): boolean {
  const { before, now, index } = counted;
  const share = (now.filled[index] ?? 0) / now.rows;
  const isScarce = share <= 1 - LOST_SHARE + Number.EPSILON;
  if (!before?.rows) return isScarce && (!isPoll || updated >= FEW_VALUES);
  const had = before.filled[index] ?? 0;
  if (had === 0 || updated + inserted === 0) return false;
  if (isPoll) {
    const isRenamed =
      !now.present[index] && now.others.some((name) => !before.others.includes(name));
    const expectedValues = (updated * had) / before.rows;
    const isSurprise = expectedValues >= Math.max(2, Math.min(FEW_VALUES, had) * LOST_SHARE);
    return hasVanished(counted) || isRenamed || (isScarce && isSurprise);
  }
  return share <= ((1 - LOST_SHARE + Number.EPSILON) * had) / before.rows;
}
