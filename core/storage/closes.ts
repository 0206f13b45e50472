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
  /** By property, over all groups. After each merge, the reported rows are checked against them. */
  readonly totals: Readonly<Record<string, string>>;
  /** The objections that `--force` overruled. */
  readonly overruled: readonly string[];
}

export const RESTATEMENTS_KEPT = 10;

export interface Restatement {
  readonly atMs: number;
  readonly periods: readonly string[];
  readonly problem: Problem;
  /** Set once a run has ended with it. */
  isTold?: true;
}

/** A close that is in the commit log of another copy of the entity. */
export type CarriedClose = Close & { readonly formerView: string };

/** The versions that a former copy held, which its closes report. */
export interface FormerHistory {
  readonly view: string;
  readonly table: string;
  readonly schema: EntitySchema;
  /** When the next copy was first loaded. */
  readonly untilMs: number;
}

export const formerViewOf = (close: Close | CarriedClose) =>
  'formerView' in close ? close.formerView : undefined;
