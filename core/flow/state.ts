import { z } from 'zod';
import type { CarriedClose, FormerHistory } from '../copies/former-history.js';
import type { Standing } from '../copies/standing.js';
import { Damaged } from '../errors.js';
import type { ActiveCount } from '../finance/active-count.js';
import type { Close } from '../finance/closes.js';
import type { Watermark } from '../finance/freshness.js';
import type { Restatement } from '../finance/review-step.js';
import { layout } from '../layout.js';
import type { Omissions } from '../omit/omissions.js';
import type { KeyList } from '../plan/key-list.js';
import type { LostColumn } from '../plan/lost-columns.js';
import type { Ports } from '../ports.js';
import type { OpenPurge } from '../purge/follow-omissions.js';
import { CLOSE_SHAPE, READ_MEMBERS, readOfFormat1, SCHEMA_SHAPE } from '../raw/format-1.js';
import type { Hashes, LedgerHead } from '../raw/ledger.js';
import type { Habits } from '../read/habits.js';
import type { OpenRead } from '../read/open-read.js';
import type { Reconciliation } from '../read/reconciliation.js';
import type { OpenRebuild } from '../rebuild/rebuild-step.js';
import type {
  EntityOutcome,
  Problem,
  ProblemCode,
  Proof,
  ReadRecord,
  Verdict,
} from '../record/outcome.js';
import type { AuditTally } from '../recover/check-audits.js';
import { isFuture } from '../recover/clock.js';
import type { Decided } from '../schema/evolve.js';
import type { EntitySchema } from '../schema/types.js';
import type { SeenValues } from '../schema/value-watch.js';
import type { Paging } from '../settings/settings.js';
import type { KeyParts } from '../source/source.js';
import { type DeadLetters, noDeadLetters } from '../stage/dead-letters.js';
import type { Members } from '../stage/members.js';
import { decodeDocument, withMembers } from '../stored.js';
import type { Task } from './task.js';

/** An entity's lease, checkpoint and write marker: one compare-and-swap object. */
export interface EntityState extends LedgerHead {
  /** The run at work on the entity, with its lease. */
  run?: OpenRun;
  read?: OpenRead;
  rebuild?: OpenRebuild;
  /** What the settings left out when they were last seen. */
  omissions?: Omissions;
  purge?: OpenPurge;
  /** A close that is decided, but may not be in the ledger yet. */
  closing?: Close;
  table?: Table;
  /** Set from when the copy leaves the settings until it is back and has caught up. It has no views meanwhile. */
  hasLeft?: true;
  /** Tables that no view reads, waiting to be dropped. */
  unusedTables?: string[];
  /** The reads that merged nothing, until the next record of a read seals them. */
  unsealed?: Hashes;
  sealedAtMs?: number;
  /** The CRC of each staged file that has none of its own, by batch and name. */
  stagedCrcs?: Record<string, Record<string, number>>;
  /** The last check of the tables did not pass, so even a quiet poll calls for the engine. */
  doubtsTables?: true;
  /** Undefined until they have been held against the ledger. */
  audits?: AuditTally;
  /** By how much our clock led the source's, if it did when the merges were dated. */
  wasAheadMs?: number;
  readsOpened: number;
  metadataChecksum?: string;
  /** The members with no column that rows have had, and the excluded ones among those. */
  metMembers?: readonly string[];
  /** Pointers to the undeclared members that differ in each reply, and are not copied. */
  fleetingMembers?: readonly string[];
  seenValues?: SeenValues;
  /** By company, or under '' where the entity has none. */
  companies: Record<string, CompanyState>;
  lastOutcome?: EntityOutcome;
  /** Of the last run that went to the source, which a rebuild or a close does not. */
  lastSync?: { readonly verdict: Verdict; readonly codes: readonly ProblemCode[] };
  /** Those of `companies` that the last sync had to read. */
  listedCompanies?: readonly string[];
  /** As the last run left it. The freshness view reads it here, so it costs no write of its own. */
  watermark?: Watermark;
  /** Changes to closed periods that were loaded up to this time have been weighed. */
  reviewedUpToMs?: number;
  /** A checksum of the `periods` that they were reviewed by. */
  reviewedBy?: string;
  /** The latest few, newest last. */
  restatements?: Restatement[];
  /** The active counts were last found to differ, or have yet to be compared after a sweep. */
  isActiveCountOwed?: true;
}

/** The engine's snapshot of each table, by name. */
export type Snapshots = Record<string, string | null>;

export interface Table {
  readonly name: string;
  /** As the ledger's last record left them. Undefined in format 1. */
  snapshots?: Snapshots;
  /** What the engine was given to keep with the views. */
  viewsMark?: string;
  schema: EntitySchema;
  /** What has been decided about its columns, for the next read to apply. */
  decided?: Decided;
  /** Live rows. */
  rows: number;
  /** Whether the view shows this table with this schema. */
  isPublished: boolean;
  /** A checksum of the settings that its views were last made from. */
  viewSettings?: string;
  /** The views beside the entity's own. */
  extraViews?: string[];
  /** The settings that did not fit when the views were made. */
  viewFaults?: Problem[];
  /** In the ledger's order. */
  closes?: Close[];
  /** Those of them that the ledger has on record as made under an earlier `view`. */
  carried?: CarriedClose[];
  /** Where the rows are of those closes that were made under an earlier `view`. */
  formers?: FormerHistory[];
  /** Set while its views show closed periods: the load last reviewed, and what did not tie. */
  review?: { readonly loadedAtMs?: number; readonly problem?: Problem };
  /** Whether a second table holds every version that this one has had. */
  hasHistory: boolean;
  /** Of the last merge. Each is later than the one before, so that versions have an order. */
  loadedAtMs: number;
  /** Undefined in format 1. A rebuild may have corrected the time that the ledger has. */
  readonly firstLoadMs?: number;
  maintainedAtMs: number;
  commitsSinceMaintenance: number;
}

export interface PlannedRead {
  readonly company: string;
  /** Set when an earlier read of this run calls for a sweep. */
  readonly because?: 'reread' | 'unsettled' | 'clock' | 'count' | 'poll';
  /** Unless set, it is the sweep or the poll that the schedule calls for. */
  readonly only?: 'incremental' | 'keys' | 'deleted' | 'outside';
}

export interface OpenRun {
  readonly runId: string;
  readonly action: Task['action'];
  readonly startedAtMs: number;
  leaseExpiresAtMs: number;
  standing?: Standing;
  /** Both undefined until the source has described the entity. */
  companies?: string[];
  plannedReads?: PlannedRead[];
  /** Set for a verification, which has no polls to prepare for. */
  readonly isOnlyLooking?: true;
  /** What the run has held the state against so far. */
  checked?: 'raw' | 'tables';
  hasCheckedAudits?: true;
  hasRebuilt?: true;
  hasClosed?: true;
  activeCount?: ActiveCount;
  isMaintenanceDue?: boolean;
  /** Nothing more can be done in this run. */
  isHalted?: true;
  /** Pauses in a row that ended where they began. */
  stalls?: { readonly at: string; readonly count: number };
  /** Runs that died before this one, to be recorded with it. */
  unfinished?: EntityOutcome[];
  readonly reads: ReadRecord[];
  readonly failures: Problem[];
  /** These degrade this run alone. Lasting ones are in `CompanyState.open`. */
  readonly problems: Problem[];
  readonly notices: string[];
  readonly requests: Record<string, number>;
}

export interface Applied {
  readonly digest: string;
  readonly keys: number;
  readonly checkedAtMs: number;
}

export interface CompanyState {
  /** The source's clock at the start of the last merged read. */
  watermarkMs?: number;
  /** The source's clock at its first answer to that read. */
  answeredMs?: number;
  /** The newest stamp that the reads up to the watermark met. */
  reachedStamp?: string;
  /** How far the stamps have run behind. It counts for as long as `overlap` stays as it was. */
  lag?: { readonly ms: number; readonly overlapMs: number };
  /** By how much the source moves the time in a filter, as the last trial showed. */
  filterShiftMs?: number;
  /** The source's last count of every row. */
  countedRows?: number;
  /** The last sweep met rows with no stamp. */
  hasUnstampedRows?: boolean;
  /** After a poll under a filter: how many rows the count gained beyond those that the poll brought. */
  unexplainedRows?: number;
  /** New rows may have no stamp, and nothing else would tell a poll of them. */
  hidesInserts?: boolean;
  /** The last sweep's trial of the stamp filter brought nothing. */
  hasFilterFailed?: boolean;
  /** How far the reads outside the filter have come, and what they last found there. */
  outside?: {
    readonly watermarkMs?: number;
    readonly reachedStamp?: string;
    readonly keys?: readonly string[];
    /** The source turns down a request without the filter. */
    readonly isRefused?: true;
  };
  habits?: Habits;
  /** What the rows of the last sweep held. */
  members?: Members;
  /** The columns whose values the source has stopped sending, by their `source`. */
  lost?: Record<string, LostColumn>;
  /** The members in which the source has sent only the first part of a list. */
  cutLists?: readonly string[];
  /** The first keys that the last sweep lacked, and that the source still had. */
  nearMisses?: readonly string[];
  /** The last merged hash of the rows inside the overlap. */
  recent: Record<string, string>;
  /** Of the last merged sweep. */
  definition?: string;
  /** Of the last sweep whose deletes were all settled. */
  scope?: string;
  paging?: Paging;
  /** Of the sweeps that its rows rest on. */
  completeness?: Proof;
  /** When the last sweep that left nothing open began, by our clock. */
  lastSweepAtMs?: number;
  /** When the last merged read began, by our clock. */
  lastReadAtMs?: number;
  /** When every key was last compared with the source, by our clock. */
  keysSeenAtMs?: number;
  /** Every row has been compared with the source since this time, by our clock. */
  reconciledAtMs?: number;
  /** The highest stamp read so far, in canonical text. */
  newestStamp?: string;
  /** As `watermarkMs`, for the source's list of deleted rows. */
  deletedWatermarkMs?: number;
  reconciliation?: Reconciliation;
  /** Where to slice the next sweep by key. */
  splits?: KeyParts[];
  /** The last fully applied read of each kind, for as long as the same again would change nothing. */
  applied: Partial<Record<'sweep' | 'keys' | 'deleted', Applied>>;
  sweepOwed?: { readonly failures: number; readonly retryAtMs: number };
  /** Deletes over the cap, waiting for approval or for a good sweep. */
  refusal?: { readonly readId: string; readonly list: KeyList };
  approved?: KeyList[];
  /** What the last counted sweep lacked, for the keys that no lookup can answer for. */
  suspects?: KeyList;
  deadLetters: DeadLetters;
  /** Degrades every run until a sweep settles it. */
  open: Problem[];
}

export function companyState(state: EntityState, company: string | undefined): CompanyState {
  const name = company ?? '';
  if (!Object.hasOwn(state.companies, name)) {
    state.companies[name] = { recent: {}, applied: {}, deadLetters: noDeadLetters(), open: [] };
  }
  return state.companies[name] as CompanyState;
}

/** Undefined until the entity is loaded. One unproven company leaves the whole unproven. */
export function completenessOfCopy({
  table,
  companies,
  listedCompanies = Object.keys(companies),
}: EntityState): Proof | undefined {
  if (!table) return undefined;
  const isProven = (name: string) => companies[name]?.completeness === 'proven';
  return listedCompanies.length > 0 && listedCompanies.every(isProven) ? 'proven' : 'unproven';
}

const checkedState = withMembers<EntityState>({
  ledgerLength: z.int().min(0),
  readsOpened: z.int().min(0),
  companies: z.record(
    z.string(),
    z.object({
      recent: z.object({}),
      applied: z.object({}),
      deadLetters: z.object({ listed: z.object({}) }),
      open: z.array(z.object({ code: z.string(), message: z.string() })),
    }),
  ),
  table: z
    .object({
      name: z.string(),
      schema: SCHEMA_SHAPE,
      rows: z.number(),
      loadedAtMs: z.number(),
      closes: z.array(CLOSE_SHAPE).optional(),
    })
    .optional(),
  read: z.object(READ_MEMBERS).optional(),
  closing: CLOSE_SHAPE.optional(),
});

/** Its sweeps took more on trust, so one is owed: it mends what they got wrong, and says how much is proven. */
function stateOfFormat1(state: EntityState): EntityState {
  for (const company of Object.values(checkedState(state).companies)) {
    company.sweepOwed ??= { failures: 0, retryAtMs: 0 };
  }
  return { ...state, read: state.read && readOfFormat1(state.read) };
}

export interface LoadedState {
  /** Empty where nothing is stored, or what is stored is damaged. */
  readonly state: EntityState;
  readonly version: string | undefined;
  readonly damage?: string;
}

export async function loadEntityState(
  view: string,
  ports: Pick<Ports, 'state'>,
): Promise<LoadedState> {
  const key = layout.entityState(view);
  const stored = await ports.state.read(key);
  const empty = { ledgerLength: 0, readsOpened: 0, companies: {} };
  if (!stored) return { state: empty, version: undefined };
  try {
    return { state: decodeDocument(stored.text, key, stateOfFormat1), version: stored.version };
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    return { state: empty, version: stored.version, damage: error.finding };
  }
}

export const SYNC_REMAKES_STATE = '`truecopy sync` makes it again from raw, and nothing is lost.';

export async function readEntityState(
  view: string,
  ports: Pick<Ports, 'state'>,
): Promise<EntityState> {
  const { state, damage } = await loadEntityState(view, ports);
  if (damage) throw new Damaged(damage, SYNC_REMAKES_STATE);
  return state;
}

/** Whether a live run other than `runId` holds the entity. */
export function isHeld(state: EntityState, ports: Ports, runId?: string): boolean {
  const { run } = state;
  if (!run || run.runId === runId || ports.isSoleWriter) return false;
  const nowMs = ports.clock.nowMs();
  // A clock that was ahead would otherwise hold the entity until its own date came.
  return nowMs < run.leaseExpiresAtMs && !isFuture(run.startedAtMs, nowMs);
}
