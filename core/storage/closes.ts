import type { Problem } from '../base/outcome.js';
import type { Order } from '../base/task.js';
import type { EntitySchema } from '../schema/types.js';

/**
 * A closed period. Its rows are the versions that were live at `cutMs`, and history only grows, so
 * nothing changes them. It holds its own bounds, so no later setting does either.
 */
export interface Close extends Partial<Order> {
  readonly period: string;
  readonly nextPeriod: string;
  /** Its first day. */
  readonly from: string;
  /** The property that placed rows in it, and the values that did: the first, and the first after. */
  readonly date: string;
  readonly startsMs: number;
  readonly endsMs: number;
  readonly closedAtMs: number;
  /** The time of the last merge before it. */
  readonly cutMs: number;
  readonly rows: number;
  /** The properties that it was grouped by: `periods.groupBy`, then the company and the currency. Undefined in format 1. */
  readonly groupBy?: readonly string[];
  /** The properties that it added up. Undefined in format 1. */
  readonly amounts?: readonly string[];
  /** Its `closed` record always has them, except in format 1. Elsewhere they are kept only if they are few. */
  readonly groups?: readonly GroupTotal[];
  /** By amount, of its sum over all groups. The reported rows are checked against them, however they are grouped by then. */
  readonly checksums?: Readonly<Record<string, string>>;
  /** What format 1 has in their place: the sums themselves. They may mix currencies, so they are never shown. */
  readonly totals?: Readonly<Record<string, string>>;
  /** The run that made it. On AWS, that is the execution's name. Undefined in format 1. */
  readonly runId?: string;
  /** The objections that `--force` overruled. */
  readonly overruled: readonly string[];
}

/** One group of a closed period. Both records are by the source's property names. */
export interface GroupTotal {
  /** As the views show them. */
  readonly group: Readonly<Record<string, string | null>>;
  readonly rows: number;
  /** Exact decimals. */
  readonly totals: Readonly<Record<string, string>>;
}

const MAX_GROUPS_IN_STATE = 12;

/** Every run writes the state, which holds every close. */
export function forState<Kept extends Close>(close: Kept): Kept {
  const { groups = [], ...rest } = close;
  return groups.length > MAX_GROUPS_IN_STATE ? (rest as Kept) : close;
}

/** The properties that its figures rest on. */
export function propertiesOf({ date, groupBy = [], amounts, totals = {} }: Close): string[] {
  return [date, ...(amounts ?? Object.keys(totals)), ...groupBy];
}

export const RESTATEMENTS_KEPT = 10;

export interface Restatement {
  readonly atMs: number;
  readonly periods: readonly string[];
  /** Those that were never closed, and that `periods` leaves out. */
  readonly unclosedPeriods?: readonly string[];
  readonly problem: Problem;
  /** Set once a run has ended with it. */
  isTold?: true;
}

/** The checksum of the `periods` that it was judged by. Its occasion ends in that. */
export const rulesOf = (restatement: Restatement | undefined) =>
  restatement?.problem.occasion?.split(' ')[1];

/** A close that is in the commit log of another copy of the entity. */
export type CarriedClose = Close & { readonly formerView: string };

/** The versions that a former copy held, which its closes report. */
export interface FormerHistory {
  readonly view: string;
  readonly table: string;
  readonly schema: EntitySchema;
  readonly archivedRows?: number;
  /** When the next copy was first loaded. */
  readonly untilMs: number;
}

export const formerViewOf = (close: Close | CarriedClose) =>
  'formerView' in close ? close.formerView : undefined;
