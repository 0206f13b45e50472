import type { Position } from '../../base/exchange.js';
import { startCursor } from '../../pipeline/1-read/cursor.js';
import { keyNumbersReply } from '../trials/key.js';
import { askList, type Reply } from '../trials/reply.js';
import { trySlices } from '../trials/slices.js';
import { type Subject, startOf, varied } from '../trials/subject.js';
import { NUMBERED_KEY } from './proposal/proposal.js';
import type { Written } from './proposal/subjects.js';

/** Enough to see a key at work, and little for the service to send. */
const TRIAL_ROWS = 5;
/** Statuses that are about the set, where others may be about an option. */
const ABOUT_THE_SET = [403, 404, 405];

/** What asking a set for its first rows showed. */
export interface SetTrial {
  /** The status with which the service refuses to list it. */
  readonly refusal?: number;
  /** Completes "Left out, because". */
  readonly obstacle?: string;
  /** The service failed, which says nothing about the set. */
  readonly failure?: string;
  readonly settings?: Written;
  readonly remarks?: readonly string[];
}

/** `insertStamp` is a creation time that may be paired with the stamp. */
export async function trySet(
  proposed: Subject,
  insertStamp: string | undefined,
): Promise<SetTrial> {
  const subject = varied(proposed, { pageSize: TRIAL_ROWS });
  const { start, reply } = await firstRows(subject);
  if (reply.lack) return reply.status ? { refusal: reply.status } : { failure: reply.failure };
  const isListed = !reply.families;
  if (isListed && (await keyNumbersReply(subject, start, reply.rows))) {
    return { obstacle: NUMBERED_KEY };
  }
  const slices = await trySlices(subject, start);
  const isPaired = insertStamp && (await takesPair(varied(subject, { insertStamp }), start, reply));
  return {
    settings: { ...(isPaired && { insertStamp }), ...slices },
    remarks: slices ? [`every time slice, told apart by ${slices.key.at(-1)}`] : [],
  };
}

/** By the best way of paging, and failing that by the one that sends the fewest options. */
async function firstRows(subject: Subject): Promise<{ start: Position; reply: Reply }> {
  const best = startOf(subject);
  const reply = await askList(subject, best);
  if (!reply.lack || ABOUT_THE_SET.includes(reply.status ?? 0)) return { start: best, reply };
  const start = startCursor('unordered', false).position;
  return { start, reply: await askList(subject, start, { withoutNestedCounts: true }) };
}

async function takesPair(subject: Subject, start: Position, { fetched }: Reply): Promise<boolean> {
  const stampedFromMs = fetched?.serverTimeMs ?? fetched?.requestedAtMs;
  return !(await askList(subject, start, { stampedFromMs })).lack;
}
