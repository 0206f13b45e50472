import type { Command } from 'commander';
import { SettingsError } from '../../core/base/errors.js';
import type { RunOutcome } from '../../core/base/outcome.js';
import type { EntitySettings, Settings } from '../../core/settings/settings.js';
import type { Close } from '../../core/storage/closes.js';
import type { EntityState } from '../../core/storage/state/entity.js';
import { EXIT_CODES } from '../base/exit-codes.js';
import { formatFindings } from '../output/summary.js';
import { formatJson, formatTable, printableLines } from '../output/text.js';
import { awsOption, entityOption, jsonOption } from './shared/options.js';
import { type CommandContext, withBackend } from './shared/with-backend.js';

interface CloseOptions {
  readonly force?: boolean;
  readonly entity?: string[];
  readonly json?: boolean;
}

/** Where one entity stands with the period. */
interface Standing {
  readonly entity: EntitySettings;
  readonly state: EntityState;
  readonly close: Close | undefined;
  readonly objections: readonly string[];
}

export function addClose(program: Command): void {
  program
    .command('close')
    .summary('lock a reporting period')
    .description(
      'Locks the rows of a period as they are now, in each entity that has `periods`. Later changes show as adjustments in the next open period. A close cannot be undone.',
    )
    .argument('<period>', 'a month such as 2026-02, or a name under calendar.periods')
    .option('--force', 'close it although the copy is stale or degraded, or edits may still arrive')
    .addOption(entityOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Example:
  truecopy sync --sweep && truecopy close 2026-02
  truecopy query "select * from invoices_periods"`,
    )
    .action((period: string, options: CloseOptions, command: Command) =>
      withBackend(command, (context) => close(period, options, context)),
    );
}

async function close(period: string, options: CloseOptions, context: CommandContext) {
  const { settings, backend, terminal } = context;
  const entities = await entitiesToClose(settings, options.entity);
  let standings = await standingsOf(period, entities, context);
  const isObjected = !options.force && standings.some(({ objections }) => objections.length > 0);
  const doubts = isObjected ? [] : await zoneDoubtsOf(period, standings, context);
  if (doubts.some(Boolean)) {
    standings = standings.map((standing, at) => ({
      ...standing,
      objections: doubts[at] ? [doubts[at]] : [],
    }));
  }
  // One entity's objection stops them all, so that their figures are of one moment and one calendar.
  const isRefused = isObjected || doubts.some(Boolean);
  let run: RunOutcome | undefined;
  if (isRefused) {
    const ending = `${period} was not closed.${isObjected ? ' Add --force to close it anyway.' : ''}\n`;
    process.stderr.write(printableLines(objectionLines(standings) + ending));
  } else {
    const action = { close: period, force: options.force };
    run = await backend.run({ action, entities: entities.map(({ name }) => name) });
    terminal.clearProgress();
    const overruled = run.verdict === 'failed' ? '' : objectionLines(standings, '[overruled] ');
    process.stderr.write(printableLines(overruled) + formatFindings(run));
    standings = await standingsOf(period, entities, context);
  }
  const verdict = run?.verdict ?? 'refused';
  const results = await Promise.all(standings.map((standing) => resultOf(standing, context)));
  process.stdout.write(
    options.json
      ? formatJson({ period, verdict, entities: results })
      : formatTotals(period, results),
  );
  process.exitCode = EXIT_CODES[verdict];
}

function objectionLines(standings: readonly Standing[], label = ''): string {
  return standings
    .flatMap(({ entity, objections }) =>
      objections.map((text) => `${entity.name}: ${label}${text}\n`),
    )
    .join('');
}

async function entitiesToClose(settings: Settings, names?: string[]): Promise<EntitySettings[]> {
  const { findEntity } = await import('../../core/settings/parse.js');
  const entities =
    names?.map((name) => findEntity(settings, name)) ??
    settings.entities.filter(({ periods }) => periods);
  const lacking = entities.find(({ periods }) => !periods);
  if (entities.length > 0 && !lacking) return [...new Set(entities)];
  throw new SettingsError(
    `${lacking ? `${lacking.name} has no` : 'No entity has'} periods to close. In ${settings.file}, give it \`periods: { date: PostingDate, amounts: Amount }\`, with its own properties.`,
  );
}

async function standingsOf(
  name: string,
  entities: readonly EntitySettings[],
  { settings, backend }: CommandContext,
): Promise<Standing[]> {
  const { closablePeriod, closeOf, objectionsToClose } = await import(
    '../../core/periods/closes.js'
  );
  const { readEntityState } = await import('../../core/storage/state/load.js');
  const ports = await backend.ports({ onlyLooks: true });
  const { period } = closablePeriod(settings.calendar, name, ports.clock.nowMs());
  return Promise.all(
    entities.map(async (entity) => {
      const state = await readEntityState(entity.view, ports);
      const close = closeOf(state, period);
      const objections = close
        ? []
        : await objectionsToClose(state, entity, settings, period, ports);
      return { entity, state, close, objections };
    }),
  );
}

async function zoneDoubtsOf(
  name: string,
  standings: readonly Standing[],
  { settings: { calendar }, backend }: CommandContext,
): Promise<(string | undefined)[]> {
  const { findPeriod, periodAfter } = await import('../../core/settings/calendar.js');
  const { zoneDoubt } = await import('../../core/periods/zone-doubt.js');
  const { renderSql } = await import('../../core/warehouse/sql/render.js');
  const { textRowsOf } = await import('../output/results.js');
  const period = findPeriod(calendar, name);
  const next = periodAfter(calendar, period);
  const anyEngine = { dialect: 'athena', tablesDatabase: '', viewsDatabase: '' } as const;
  const askViews = async (template: string, values: object) =>
    textRowsOf(await backend.query(renderSql(anyEngine, template, values)));
  const doubts: (string | undefined)[] = [];
  for (const { entity, state, close } of standings) {
    // The run asks again, once it has made any view that is missing, and reports what fails then.
    const closing = { state, entity, calendar, period, next };
    doubts.push(close ? undefined : await zoneDoubt(closing, askViews).catch(() => undefined));
  }
  return doubts;
}

/** The totals are by group, since a sum over currencies means nothing. */
async function resultOf(
  { entity, state, close, objections }: Standing,
  { backend }: CommandContext,
) {
  const { closedPeriodsOf } = await import('../../core/monitor/health/closed-periods.js');
  const { textRowsOf } = await import('../output/results.js');
  const query = async (sql: string) => textRowsOf(await backend.query(sql));
  const all = close ? await closedPeriodsOf(entity, state, query) : [];
  const closed = all.find(({ period }) => period === close?.period);
  if (closed?.failure) {
    const warning = `${entity.name}: it is closed, but its totals could not be read. ${closed.failure}\n`;
    process.stderr.write(printableLines(warning));
  }
  return {
    entity: entity.name,
    view: entity.view,
    closedAt: closed?.closedAt ?? null,
    rows: close?.rows ?? null,
    totals: closed?.totals ?? [],
    objections,
    overruled: closed?.overruled ?? [],
  };
}

function formatTotals(period: string, results: Awaited<ReturnType<typeof resultOf>>[]): string {
  const rows = results.flatMap(({ view, totals }) =>
    totals.map(({ group, amount, reported }) => {
      const values = Object.values(group).map((value) => value ?? 'NULL');
      return [`${view}_reported`, period, values.join(', ') || 'all', amount, reported];
    }),
  );
  return rows.length > 0 ? formatTable(['View', 'Period', 'Group', 'Amount', 'Total'], rows) : '';
}
