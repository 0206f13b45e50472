import type { Omissions } from '../../../settings/omissions.js';
import { sha256Of } from '../../../storage/documents.js';
import { layout, places } from '../../../storage/layout.js';
import { appendToCommitLog } from '../../../storage/raw/commit-log.js';
import type { DeletedRow } from '../../../storage/reports/deleted-rows.js';
import { learn, replaceProblems } from '../../../storage/state/company-transitions.js';
import type { OpenPurge } from '../../../storage/state/entity.js';
import { keepRestatements, noteForLater } from '../../../storage/state/entity-transitions.js';
import type { Table } from '../../../storage/state/table.js';
import type { StepContext } from '../../context.js';
import { auditCutter } from './audits.js';
import { type Cleaner, messageCleaner } from './messages.js';
import { type LineEdit, ofDocuments, ofJson, rewriteLines } from './rewrite.js';

/** Takes what is left out from the state, and from the files that views and reports read in place. */
export async function cleanFiles(
  context: StepContext,
  table: Table,
  purge: OpenPurge,
  omissions: Omissions,
) {
  const { state, entity, ports } = context;
  const { objects } = ports;
  const cut = auditCutter(omissions, table.schema);
  const clean = messageCleaner(context, table.schema, omissions);
  const editOf = (key: string): LineEdit => {
    if (isAudit(key)) return ofDocuments<DeletedRow>((line) => ({ ...line, row: cut(line.row) }));
    return key.endsWith('.jsonl') ? ofJson(clean) : ofDocuments(clean);
  };
  const isAudit = (key: string) => key.startsWith(layout.audits(entity.view));

  for (const key of await keysOf(context)) {
    if (key <= (purge.lastKey ?? '')) continue;
    const bytes = await rewriteLines(objects, key, editOf(key));
    if (bytes && isAudit(key)) purge.audits = { ...purge.audits, [key]: sha256Of(bytes) };
    purge.lastKey = key;
    await context.saveIfDue();
    context.pauseIfOutOfTime();
  }
  await cleanStates(context, clean);
  if (!purge.audits) return;
  const seal = { id: table.name, atMs: ports.clock.nowMs(), holds: purge.audits };
  await appendToCommitLog(objects, entity.view, state, { kind: 'sealed', ...seal });
}

/** In the order of their keys: deleted rows, verifications and the journal. */
async function keysOf({ entity: { view }, ports: { objects } }: StepContext): Promise<string[]> {
  const folderAbove = (key: string) => key.replace(/[^/]+\/?$/, '');
  const lists = await objects.list(folderAbove(layout.missingKeys(view, 'read')));
  return [
    ...(await objects.list(layout.audits(view))),
    ...lists.filter((key) => key.includes('/verify-')),
    ...(await objects.list(folderAbove(layout.runs(view, 'day')))),
    places.lastResult(view),
  ].filter((key) => /\.json(l|\.gz)?$/.test(key));
}

async function cleanStates(
  { state, run, entity, ports }: StepContext,
  clean: Cleaner,
): Promise<void> {
  for (const company of Object.values(state.companies)) {
    const { deadLetters, reconciliation } = company;
    learn(company, clean({ deadLetters, reconciliation }));
    replaceProblems(company, clean(company.open));
  }
  noteForLater(state, { lastOutcome: clean(state.lastOutcome) });
  keepRestatements(state, clean(state.restatements));
  run.unfinished = clean(run.unfinished);
  run.notices.splice(0, Infinity, ...clean(run.notices));

  // A verification's checkpoint keeps its result, for a step that is sent twice.
  const key = places.checkpoint(entity.view);
  const stored = await ports.state.read(key);
  const text = stored && ofDocuments(clean)(stored.text);
  if (stored && text && text !== stored.text) await ports.state.write(key, text, stored.version);
}
