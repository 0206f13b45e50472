import { DAY_MS, MINUTE_MS, timestampText } from '../base/clock.js';
import { counted } from '../base/wording.js';
import { columnKnownAs, namesOf } from '../schema/renames.js';
import { type Seen, seenIn } from '../schema/value-watch.js';
import { areTimesLocal, dayZoneOf, type Period, startOfDayMs } from '../settings/calendar.js';
import type { Calendar } from '../settings/finance.js';
import type { EntitySettings } from '../settings/settings.js';
import type { EntityState } from '../storage/state/entity.js';
import { closedNeighbours } from './bounds.js';
import type { AskCopy } from './draft-close.js';
import { likelyZone } from './likely-zone.js';

const DAY_MINUTES = DAY_MS / MINUTE_MS;
const NOON_MINUTES = DAY_MINUTES / 2;
/** The furthest that a zone is behind UTC, and ahead of it. */
const EXTREME_OFFSETS_MINUTES = [-12 * 60, 14 * 60];
/** Where this share of the times is at one time of day, they stand for days. */
const USUAL_SHARE = 0.8;

interface Closing {
  readonly state: EntityState;
  readonly entity: EntitySettings;
  readonly calendar: Calendar;
  readonly period: Period;
  readonly next: Period;
}

/** Another way to read the times, which the settings do not rule out. */
interface Rival {
  /** Days would begin by one of these. */
  readonly offsetsMinutes: readonly number[];
  /** It would move every row of a period's first day, so it counts while there is none yet. */
  readonly movesWholeDay?: true;
  /** The evidence, then the way forward. */
  readonly explanation: string;
}

interface Case extends Closing {
  /** The property that holds the times. */
  readonly date: string;
  readonly seen: Seen;
  readonly isLocal: boolean;
  readonly isZoneNamed: boolean;
  /** The days on which the period meets one that is still open, and the bounds that it would get. */
  readonly edges: readonly { readonly utcMs: number; readonly boundMs: number }[];
}

/** Why some row's period would hang on a guess about its zone, with the setting that settles it. */
export async function zoneDoubt(closing: Closing, askViews: AskCopy): Promise<string | undefined> {
  const { state, entity, calendar } = closing;
  const columns = state.table?.schema.columns.filter(({ retired }) => retired !== 'excluded') ?? [];
  const column =
    columnKnownAs(columns, entity.periods?.date) ??
    columns.find(({ name }) => name === entity.periods?.date);
  if (column?.type !== 'timestamp') return undefined;
  const ask: AskCopy = (name, values) =>
    askViews(`finance/${name}`, { view: entity.view, name: column.name, ...values });
  const at: Case = {
    ...closing,
    date: column.source,
    seen: seenIn({ ...state.seenValues }, column),
    isLocal: areTimesLocal(entity),
    isZoneNamed: calendar.timeZone !== 'UTC' || calendar.isUtcChosen === true,
    edges: edgesOf(closing, namesOf(column)),
  };
  for (const find of [ifUnseen, ifOffset, ifBare, ifMidnights]) {
    const rival = await find(at, ask);
    if (!rival) continue;
    if (rival.movesWholeDay) return rival.explanation;
    const rows = await rowsMovedBy(rival, at, ask);
    if (rows > 0) {
      return `The period of ${counted(rows, 'row')} depends on a time zone. ${rival.explanation}`;
    }
  }
  return undefined;
}

function edgesOf(
  { state, entity, calendar, period, next }: Closing,
  dateNames: readonly string[],
): Case['edges'] {
  const { earlier, later } = closedNeighbours(state.table?.closes, dateNames, period, next);
  return [...(earlier ? [] : [period.from]), ...(later ? [] : [period.before])].map((day) => ({
    utcMs: startOfDayMs(day, 'UTC'),
    boundMs: startOfDayMs(day, dayZoneOf(entity, calendar)),
  }));
}

async function rowsMovedBy({ offsetsMinutes }: Rival, { edges }: Case, ask: AskCopy) {
  const spans = edges.flatMap(({ utcMs, boundMs }) => {
    const bounds = [boundMs, ...offsetsMinutes.map((offset) => utcMs - offset * MINUTE_MS)];
    const [fromMs, beforeMs] = [Math.min(...bounds), Math.max(...bounds)];
    return fromMs < beforeMs
      ? { from: timestampText(fromMs), before: timestampText(beforeMs) }
      : [];
  });
  return spans.length > 0 ? Number((await ask('count-between', { spans }))[0]?.times) : 0;
}

/** The table holds UTC, and only a read shows how the source wrote it. */
function ifUnseen({ date, seen, entity, isZoneNamed }: Case): Rival | undefined {
  const isSettled = isZoneNamed && entity.timesAreLocal !== undefined;
  if (isSettled || seen.offsetsMinutes || seen.hasBareTimes) return undefined;
  return {
    offsetsMinutes: EXTREME_OFFSETS_MINUTES,
    explanation: `No read has shown yet how the source writes ${date}. Run \`truecopy sync --sweep\`.`,
  };
}

/** A time with an offset is stored in UTC, so only a zone gives it back its day. */
function ifOffset(at: Case): Rival | undefined {
  const { offsetsMinutes = [] } = at.seen;
  const offset = offsetsMinutes.find(Boolean);
  if (offset === undefined || (at.isZoneNamed && !at.isLocal)) return undefined;
  const evidence = `The source writes ${at.date} with an offset, such as ${offsetText(offset)}.`;
  return { offsetsMinutes, explanation: `${evidence} ${howToCountInZone(at, offsetsMinutes)}` };
}

function ifBare({ date, seen, entity, calendar, isLocal }: Case): Rival | undefined {
  if (!seen.hasBareTimes || isLocal || entity.timesAreLocal !== undefined) return undefined;
  return {
    offsetsMinutes: [0],
    explanation:
      `The source writes ${date} with no offset. If that is the time in ${calendar.timeZone}, add \`timesAreLocal: true\` to ${entity.name}. ` +
      'If it is UTC, add `timesAreLocal: false`.',
  };
}

/** Many sources keep a day as its midnight, either in UTC or in the business's zone. */
async function ifMidnights(at: Case, ask: AskCopy): Promise<Rival | undefined> {
  const { date, seen, entity, calendar, edges, isLocal, isZoneNamed } = at;
  const isWest = edges.some(({ utcMs, boundMs }) => boundMs > utcMs);
  const mayBeUtc = isWest && entity.timesAreLocal === undefined;
  const mayBeEast = !entity.timesAreLocal && (isLocal ? !seen.hasBareTimes : !isZoneNamed);
  if (!mayBeUtc && !mayBeEast) return undefined;
  const { minutes, times } = await usualMinutes(ask);
  if (mayBeUtc && minutes.join() === '0') {
    return {
      offsetsMinutes: [0],
      movesWholeDay: true,
      explanation:
        `${date} is mostly a midnight in UTC, which in ${calendar.timeZone} is the day before. If these stand for days, set \`timesAreLocal: true\` on ${entity.name}. ` +
        'If they are instants, set `timesAreLocal: false`.',
    };
  }
  // Noon in UTC is how a day is written so that no zone moves it.
  const offsetsMinutes = minutes.map((minute) => DAY_MINUTES - minute);
  const isTelling = times > 1 && offsetsMinutes.some((offset) => offset !== NOON_MINUTES);
  const zone = mayBeEast && isTelling && zoneFor(at, offsetsMinutes);
  if (!zone) return undefined;
  const evidence = `${date} is mostly a midnight in ${zone}, which in UTC is the day before.`;
  return { offsetsMinutes, explanation: `${evidence} ${howToCountInZone(at, offsetsMinutes)}` };
}

/** The time of day that most rows have, with the one an hour off where daylight saving moves it. */
async function usualMinutes(ask: AskCopy): Promise<{ minutes: number[]; times: number }> {
  const rows = await ask('usual-minutes', {});
  const [first] = rows;
  const usual = rows.filter(
    (row) =>
      row === first || Math.abs(Number(row.minute_of_day) - Number(first?.minute_of_day)) === 60,
  );
  const times = usual.reduce((sum, row) => sum + Number(row.times), 0);
  const isUsual = times >= USUAL_SHARE * Number(first?.all_times);
  return { minutes: isUsual ? usual.map((row) => Number(row.minute_of_day)) : [], times };
}

function zoneFor({ period }: Case, offsetsMinutes: readonly number[]): string | undefined {
  return likelyZone(offsetsMinutes, [Date.parse(period.from), Date.parse(period.before)]);
}

function howToCountInZone(at: Case, offsetsMinutes: readonly number[]): string {
  const { entity, calendar, seen, isLocal, isZoneNamed } = at;
  const asInstants = `set \`timesAreLocal: false\` on ${entity.name}`;
  if (isZoneNamed) return `To count its days in ${calendar.timeZone}, ${asInstants}.`;
  const setting = `timeZone: ${zoneFor(at, offsetsMinutes) ?? 'Area/City'}`;
  const line = calendar.periods
    ? `\`${setting}\` under \`calendar\``
    : `\`calendar: { ${setting} }\` to the settings`;
  const also = isLocal || seen.hasBareTimes ? `, and ${asInstants}` : '';
  return `Add ${line}${also}. If the business's days begin in another zone, or in UTC, name that instead.`;
}

function offsetText(minutes: number): string {
  const clock = new Date(Math.abs(minutes) * MINUTE_MS).toISOString().slice(11, 16);
  return `${minutes < 0 ? '-' : '+'}${clock}`;
}
