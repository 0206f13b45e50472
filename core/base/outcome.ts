import type { ProblemCode } from './problems.js';

/**
 * - `sweep`: every row, or every row made on certain days.
 * - `incremental`: the rows stamped lately, or those under the parents that were.
 * - `keys`: every key, and nothing else.
 * - `deleted`: the source's own list of deleted rows.
 * - `outside`: the keys stamped lately that a poll did not bring, since they are outside its filter.
 */
export type ReadKind = 'sweep' | 'incremental' | 'keys' | 'deleted' | 'outside';

/** From best to worst. */
export const VERDICTS = ['ok', 'skipped', 'degraded', 'refused', 'failed'] as const;

export type Verdict = (typeof VERDICTS)[number];

export interface Problem {
  readonly code: ProblemCode;
  /** Whole sentences: the cause, then the way forward. */
  readonly message: string;
  /** Tells one occurrence of a code from the next, so that each gets its own alert. */
  readonly occasion?: string;
}

/**
 * - `proven`: the read's distinct keys tied with the source's count, and it paged by key or the
 *   source was quiet.
 * - `unproven`: there is no such evidence that every row was served.
 */
export type Proof = 'proven' | 'unproven';

export type StepName = 'read' | 'plan' | 'confirm' | 'merge' | 'audit' | 'history' | 'record';

/** What one read found and did. */
export interface ReadRecord {
  readonly readId: string;
  readonly kind: ReadKind;
  readonly company?: string;
  /** Set on a sweep of just the days that were asked for: the first, and the last if there is one. */
  readonly days?: { readonly from: string; readonly to?: string };
  readonly ending: 'committed' | 'refused' | 'abandoned';
  /** The source's count after a sweep, where it gives one. */
  readonly sourceCount: number | null;
  /** Only a read of every key has one. */
  readonly completeness?: Proof;
  readonly rowsRead: number;
  readonly inserted: number;
  readonly updated: number;
  readonly unchanged: number;
  readonly deleted: number;
  /** Rows that the source dropped, and that stay as archived. Absent where there are none. */
  readonly archived?: number;
  /** Those of the updated rows that were archived, and are live again. Absent where there are none. */
  readonly returned?: number;
  readonly deadLettered: number;
  /** Rows that changed while their stamp did not. */
  readonly unstampedChanges: number;
  /** Of those, how many differed in each column. Only a sweep tells. */
  readonly unstampedColumns?: Readonly<Record<string, number>>;
  /** The longest that those rows can have been wrong: the time since every row was last compared. */
  readonly wrongForAtMostMs?: number;
  /** Rows a sweep lacked that the source still had when asked. */
  readonly nearMisses: number;
  /** Where the refused keys are listed. */
  readonly refusedList?: string;
  /** Where the rows that left are stored. */
  readonly audit?: string;
  readonly timeByStepMs: Partial<Record<StepName, number>>;
}

/** One entity's part in one run. */
export interface EntityOutcome {
  readonly runId: string;
  readonly entity: string;
  readonly view: string;
  readonly verdict: Verdict;
  readonly startedAt: string;
  readonly endedAt: string;
  readonly codeVersion: string;
  /** The table's live rows when the run ended. */
  readonly rows?: number;
  /** The archived rows that it holds beside those. Absent until a row has been archived, or approved to be. */
  readonly archivedRows?: number;
  /** When the last merged read began; with several companies, the earliest of theirs. */
  readonly lastReadAt?: string;
  /** Of the sweeps that the table rests on. Absent until it is loaded. */
  readonly completeness?: Proof;
  readonly reads: readonly ReadRecord[];
  /** By status class: `2xx`, `4xx`, `5xx`, `429` and `network`. */
  readonly requests: Readonly<Record<string, number>>;
  /** Why the verdict is not `ok`. */
  readonly problems: readonly Problem[];
  /** Worth knowing, but no fault. */
  readonly notices: readonly string[];
}

/** One of the settings' checks, in one run. */
export interface CheckOutcome {
  readonly check: string;
  readonly verdict: Extract<Verdict, 'ok' | 'failed'>;
  /** Null where the query did not run. */
  readonly failingRows: number | null;
  readonly problems: readonly Problem[];
}

export interface RunOutcome {
  readonly runId: string;
  readonly verdict: Verdict;
  readonly entities: readonly EntityOutcome[];
  /** Present after a sync, where the settings have checks. */
  readonly checks?: readonly CheckOutcome[];
}

export function runOutcome(
  runId: string,
  entities: readonly EntityOutcome[],
  checks?: readonly CheckOutcome[],
): RunOutcome {
  const verdict = worstVerdict([...entities, ...(checks ?? [])].map((each) => each.verdict));
  return { runId, verdict, entities, ...(checks && { checks }) };
}

export function worstVerdict(verdicts: readonly Verdict[]): Verdict {
  return VERDICTS.findLast((verdict) => verdicts.includes(verdict)) ?? 'ok';
}

/** Whether the quiet hours kept it from its end. It then shows neither that all is well nor how tables agree. */
export function isCutShort({ problems }: Pick<EntityOutcome, 'problems'>): boolean {
  return problems.some(({ code }) => code === 'quiet-hours');
}

export function failsTheRun(verdict: Verdict): boolean {
  return verdict === 'failed' || verdict === 'refused';
}
