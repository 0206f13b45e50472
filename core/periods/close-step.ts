import { SettingsError, TruecopyError } from '../base/errors.js';
import type { CloseOrder } from '../base/task.js';
import { counted } from '../base/wording.js';
import { seal, takeInLoose } from '../pipeline/6-record/seal.js';
import { viewSubjectOf } from '../pipeline/7-publish/view-settings.js';
import type { EngineContext, StepContext } from '../pipeline/context.js';
import { localTime } from '../settings/calendar.js';
import type { Close } from '../storage/closes.js';
import { beginClose, endClose } from '../storage/state/entity-transitions.js';
import { noteDone } from '../storage/state/run-transitions.js';
import { rowsOf, statement } from '../warehouse/sql/render.js';
import { doubtOfClose } from './close-doubt.js';
import { closablePeriod, closeOf, objectionsToClose } from './closes.js';
import { type AskCopy, draftClose } from './draft-close.js';

/** Decides on a close under the lease, and stores it in the state for `lockStep` to finish. */
export async function closeStep(context: EngineContext, order: CloseOrder): Promise<void> {
  const { state, run, entity, settings, ports } = context;
  const { close: name, force, by, reason } = order;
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
  const ask: AskCopy = (template, values) =>
    rowsOf(engine, statement(engine, template, values, run.runId));
  const subject = viewSubjectOf(context, state.table);
  const doubt = await doubtOfClose(subject, { state, period, next }, ask);
  if (doubt) throw new TruecopyError('close-refused', `${name} was not closed. ${doubt}`);

  const draft = await draftClose(subject, { period, next, nowMs }, ask);
  objections.push(...draft.objections);
  refuseUnlessForced();
  beginClose(state, { ...draft.close, overruled: objections, by, reason, runId: run.runId });
  run.notices.push(...draft.looseEnds);
  noteDone(run, 'hasClosed');
  await context.save();
}

/** Comes before all else in any run, so that the commit log and the state agree on what is closed. */
export async function lockStep(context: StepContext, close: Close): Promise<void> {
  const { state, run } = context;
  await takeInLoose(context);
  await seal(context, { kind: 'closed', id: close.period, atMs: close.closedAtMs, close });
  endClose(state, close);
  run.notices.push(`${close.period} was closed with ${counted(close.rows, 'row')}.`);
}
