import { TruecopyError } from '../../../base/errors.js';
import { viewNamesOf } from '../../../settings/kept.js';
import type { Settings } from '../../../settings/settings.js';
import { loadEntityState } from '../../../storage/state/load.js';
import { loadRegister } from '../../../storage/state/register.js';
import { type Stores, surveyCopies } from './survey.js';

/** With these, DuckDB works out a view's name as the query runs. */
const NAMES_AT_RUN_TIME = /\b(query_table|query|json_execute_serialized_sql)\W*\(/i;

/**
 * Throws where a query may read what has left the settings, which is so until a run drops its views.
 * Any mention of such a view counts, so the SQL need not be parsed.
 */
export async function refuseWhatLeft(sql: string, settings: Settings, ports: Stores) {
  const { register: stored } = await loadRegister(ports);
  // An analyst on AWS may read the register, and may not list raw.
  const listViews = stored && (async () => []);
  const { register, moved } = await surveyCopies(settings, ports, stored, listViews);
  const words = new Set(sql.toLowerCase().match(/\w+/g));
  const mayRead = (view: string) => words.has(view) || NAMES_AT_RUN_TIME.test(sql);
  const refusal = (view: string, cause: string) =>
    new TruecopyError('table-missing', `${view} is not served: ${cause}`);

  const stale = [...register.staleViews, ...(moved.length > 0 ? ['_freshness'] : [])].find(mayRead);
  if (stale) {
    const cause = `it shows a view, an entity or a company that is no longer in ${settings.file}.`;
    throw refusal(stale, `${cause} Run \`truecopy sync\`.`);
  }
  for (const entity of settings.entities) {
    const view = viewNamesOf(entity).find((name) => words.has(name));
    if (view && (await loadEntityState(entity.view, ports)).state.hasLeft) {
      throw refusal(view, 'its copy left the settings and has not caught up. Run `truecopy sync`.');
    }
  }
}
