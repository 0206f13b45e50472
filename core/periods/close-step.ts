import { SettingsError, TruecopyError } from '../base/errors.js';
import type { CloseOrder } from '../base/task.js';
import { counted } from '../base/wording.js';
import { viewSubjectOf } from '../pipeline/7-publish/view-settings.js';
import type { EngineContext, StepContext } from '../pipeline/context.js';
import { localTime } from '../settings/calendar.js';
import type { Close } from '../storage/closes.js';
import { beginClose, endClose } from '../storage/state/entity-transitions.js';
import { noteDone } from '../storage/state/run-transitions.js';
import { withClose } from '../storage/state/table-transitions.js';
import { textLiteral } from '../warehouse/sql/dialect.js';
import { rowsOf, statement } from '../warehouse/sql/render.js';
import { financeValues } from '../warehouse/views/history-views.js';
import type { ViewSubject } from '../warehouse/views/view-subject.js';
import { boundsOf, objectionsToBounds } from './bounds.js';
import { closablePeriod, closeOf, objectionsToClose } from './closes.js';
import { zoneDoubt } from './zone-doubt.js';

/** Decides on a close under the lease, and stores it in the state for `lockStep` to finish. */
export async function closeStep(context: EngineContext, order: CloseOrder): Promise<void> {
  const { state, run, entity, settings, ports } = context;
  const { close: name, force } = order;
  const { calendar } = settings;
  const nowMs = ports.clock.nowMs();
  if (!entity.periods) throw new SettingsError(`${entity.name} has no \`periods\` to close.`);
  if (!state.table) {
    const message = `${entity.name} has no table to close. Run \`truecopy sync\` first.`;
    throw new TruecopyError('table-missing', message);
  }
  const { period, next } = closablePeriod(calendar, name, nowMs);
  const earlier = closeOf(state, period);
  if (earlier) {
    const when = localTime(earlier.closedAtMs, calendar.timeZone);
    run.notices.push(`${name} was closed already, ${when}, and stays as it was reported.`);
    noteDone(run, 'hasClosed');
    return;
  }
  const objections = await objectionsToClose(state, entity, settings, period, ports);
  const refuseUnlessForced = () => {
    if (objections.length === 0 || force) return;
    const message = `${name} was not closed. ${objections.join(' ')} --force closes it anyway.`;
    throw new TruecopyError('close-refused', message);
  };
  refuseUnlessForced();

  const engine = context.engine();
  const doubt = await zoneDoubt({ state, entity, calendar, period, next }, (template, values) =>
    rowsOf(engine, statement(engine, template, values, run.runId)),
  );
  // A setting always settles it, so there is nothing for --force to overrule.
  if (doubt) throw new TruecopyError('close-refused', `${name} was not closed. ${doubt}`);

  const subject = viewSubjectOf(context, state.table);
  const close: Close = {
    ...boundsOf(subject, period, next),
    closedAtMs: nowMs,
    cutMs: state.table.loadedAtMs,
    rows: 0,
    totals: {},
    overruled: [],
  };
  objections.push(...objectionsToBounds(subject, close));
  refuseUnlessForced();
  const { rowsInNoPeriod, ...totals } = await survey(context, subject, close);
  beginClose(state, { ...close, ...totals, overruled: objections });
  run.notices.push(...looseEnds(subject, close, rowsInNoPeriod));
  noteDone(run, 'hasClosed');
  await context.save();
}

async function survey(context: EngineContext, subject: ViewSubject, close: Close) {
  const engine = context.engine();
  const values = financeValues({ ...subject, table: withClose(subject.table, close) });
  const closing = textLiteral(close.period);
  const query = statement(engine, 'finance/totals', { ...values, closing }, context.run.runId);
  const [row] = await rowsOf(engine, query);
  const totals = values.amounts.map(({ source, name }) => [source, row?.[name]]);
  return {
    rows: Number(row?._rows),
    totals: Object.fromEntries(totals),
    rowsInNoPeriod: Number(row?._rows_in_no_period),
  };
}

/** What a close leaves unreported, which its totals cannot show. */
function looseEnds({ table, entity }: ViewSubject, close: Close, rowsInNoPeriod: number): string[] {
  const notices: string[] = [];
  const { closes = [] } = table;
  const earlier = closes.filter(({ endsMs }) => endsMs <= close.startsMs);
  const [last] = earlier.sort((a, b) => b.endsMs - a.endsMs);
  if (last && last.endsMs < close.startsMs && last.nextPeriod !== close.period) {
    notices.push(`${last.nextPeriod} is earlier than ${close.period}, and is still open.`);
  }
  if (rowsInNoPeriod > 0) {
    notices.push(
      `No period holds ${counted(rowsInNoPeriod, 'row')}, whose ${close.date} is empty or outside the calendar. See ${entity.view}_current where _period is null.`,
    );
  }
  return notices;
}

/** Comes before all else in any run, so that the commit log and the state agree on what is closed. */
export async function lockStep(context: StepContext, close: Close): Promise<void> {
  const { state, run } = context;
  await context.record({ kind: 'closed', id: close.period, atMs: close.closedAtMs, close });
  endClose(state, close);
  run.notices.push(`${close.period} was closed with ${counted(close.rows, 'row')}.`);
}
