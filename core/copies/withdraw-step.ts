import { SettingsError } from '../errors.js';
import type { Context } from '../flow/context.js';
import { followKeptSettings } from '../history/follow-settings.js';
import { statement } from '../sql/render.js';
import { changeRegister } from './register.js';
import { followSettings, standingOf } from './standing.js';

/**
 * Drops the views of whatever has left the settings, whichever entity they were made for. It comes
 * first in any run. Tables and raw stay.
 */
export async function withdrawStep(context: Context): Promise<void> {
  const { run, entity, settings, ports } = context;
  let register = await followSettings(settings, ports);
  const dropped = register.staleViews;
  const engine = context.engine();
  const occasion = `${run.runId} ${register.settings}`;
  for (const view of dropped)
    await engine.execute(statement(engine, 'drop-view', { view }, occasion));
  if (dropped.length > 0) {
    // Its owner may have made a view again while this was dropping it, and learns so from the mark.
    const withdrawnBy = `${run.runId} ${entity.view}`;
    register = await changeRegister(ports, async (stored = register) => ({
      ...stored,
      copies: stored.copies.map((copy) =>
        copy.views.some((view) => dropped.includes(view)) ? { ...copy, withdrawnBy } : copy,
      ),
      staleViews: stored.staleViews.filter((view) => !dropped.includes(view)),
    }));
  }
  run.standing = standingOf(register, entity);
  if (run.standing.objection) throw new SettingsError(run.standing.objection);
  followKeptSettings(context);
}
