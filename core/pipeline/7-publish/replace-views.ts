import type { Register } from '../../storage/state/register.js';
import type { Table } from '../../storage/state/table.js';
import { annotate } from '../../storage/state/table-transitions.js';
import { showsArchivedAt } from '../../warehouse/sql/archive.js';
import { viewColumns } from '../../warehouse/sql/columns.js';
import { statement } from '../../warehouse/sql/render.js';
import type { ViewOfProperties } from '../../warehouse/views/history-views.js';
import { ShownColumns } from '../../warehouse/views/shown-columns.js';
import type { EngineContext } from '../context.js';
import { commentView } from './comment-view.js';

/** With no `views`, the entity has none at all. An older database file may have brought some back. */
export async function replaceViews(
  context: EngineContext,
  table: Table,
  views: readonly ViewOfProperties[] | undefined,
  { copies }: Register,
) {
  const { state, run, entity } = context;
  const engine = context.engine();
  // A view that was withdrawn in this run needs a new statement, though its text is the same.
  const seed = [run.runId, state.readsOpened, state.ledgerLength, run.standing?.withdrawnBy].join();
  const send = (name: string, values: object) =>
    engine.execute(statement(engine, name, values, seed));
  const columns = viewColumns(engine.dialect, table.schema);
  await send(views ? 'create-view' : 'drop-view', {
    view: entity.view,
    table: table.name,
    columns,
    showsArchivedAt: showsArchivedAt(entity, table),
  });
  const { all } = new ShownColumns(engine, table.schema, entity.name);
  if (views) await commentView(context, { view: entity.view, columns: all }, seed);
  for (const view of views ?? []) {
    await send('history/create-view', view);
    await commentView(context, view, seed);
  }
  const made = views?.map(({ view }) => view) ?? [];
  const ofOthers = copies.flatMap((copy) =>
    copy.hasLeft || copy.view === entity.view ? [] : copy.views,
  );
  for (const view of table.extraViews ?? []) {
    if (!made.includes(view) && !ofOthers.includes(view)) await send('drop-view', { view });
  }
  annotate(table, { extraViews: made });
}
