import { Damaged, TruecopyError } from '../../base/errors.js';
import type { KeyParts } from '../../base/exchange.js';
import type { Ports } from '../../base/ports.js';
import type { Order } from '../../base/task.js';
import { reasonToApprove } from '../../pipeline/2-plan/refusal.js';
import { droppedColumns, rewriteEveryRow } from '../../pipeline/6-record/settle-columns.js';
import { isBehindCommitLog } from '../../pipeline/upkeep/recover/check-raw.js';
import { keyColumns, keyPartsOf } from '../../schema/keys.js';
import type { EntitySettings } from '../../settings/settings.js';
import { checksumOf, encodeDocument } from '../../storage/documents.js';
import { locateKeyList, readKeySet } from '../../storage/key-list.js';
import { layout } from '../../storage/layout.js';
import { withApprovalIn } from '../../storage/raw/approvals.js';
import {
  appendToCommitLog,
  type CommitRecord,
  requireCommitRecord,
} from '../../storage/raw/commit-log.js';
import { approveDeletes } from '../../storage/state/company-transitions.js';
import type { EntityState } from '../../storage/state/entity.js';
import { noteForLater } from '../../storage/state/entity-transitions.js';
import {
  isHeld,
  loadEntityState,
  readEntityState,
  SYNC_REMAKES_STATE,
} from '../../storage/state/load.js';
import { annotate, expectArchivedRows } from '../../storage/state/table-transitions.js';

export interface Refusal {
  readonly company?: string;
  readonly count: number;
  /** Why the deletes wait, in whole sentences. */
  readonly reason?: string;
  /** Where the keys are listed. */
  readonly list: string;
  readonly keyColumns: string[];
  readonly keys: KeyParts[];
  /** Set, with no keys, where what waits is the loss of these properties' values. */
  readonly columns?: string[];
}

export async function openRefusals(entity: EntitySettings, ports: Ports): Promise<Refusal[]> {
  const state = await readEntityState(entity.view, ports);
  const { companies, table } = state;
  const refusals: Refusal[] = [];
  for (const [company, { refusal, open }] of Object.entries(companies)) {
    if (!refusal || !table) continue;
    refusals.push({
      company: company || undefined,
      count: refusal.list.count,
      reason: reasonToApprove(open),
      list: locateKeyList(ports.objects, refusal.list),
      keyColumns: keyColumns(table.schema).map(({ name }) => name),
      keys: [...(await readKeySet(ports.objects, [refusal.list]))].map(keyPartsOf),
    });
  }
  return [...refusals, ...lostColumnsOf(state)];
}

export function lostColumnsOf(state: EntityState): Refusal[] {
  const ofCompanies = Object.entries(state.companies).map(([company, { lost = {} }]) => ({
    company: company || undefined,
    columns: Object.keys(lost).filter((source) => lost[source]?.approvedFrom === undefined),
  }));
  const dropped = droppedColumns(state).map(({ source }) => source);
  return [{ columns: dropped }, ...ofCompanies]
    .filter(({ columns }) => columns.length > 0)
    .map((loss) => ({ ...loss, count: 0, list: '', keyColumns: [], keys: [] }));
}

/** A property that is no longer sent leaves the views. One that is sent as null is blanked. */
function acceptLoss(state: EntityState, { company = '', columns = [] }: Refusal): void {
  const { table } = state;
  if (!table) return;
  const decided = rewriteEveryRow(table);
  const drops = columns.filter((source) => {
    const lost = state.companies[company]?.lost?.[source];
    if (lost) lost.approvedFrom = decided.hashSalt;
    // Another company may still send it.
    return !lost || (lost.isAbsent && isAbsentEverywhere(state, source));
  });
  annotate(table, { decided: { ...decided, drops: [...new Set([...decided.drops, ...drops])] } });
}

function isAbsentEverywhere({ companies, listedCompanies }: EntityState, source: string): boolean {
  return (listedCompanies ?? []).every((name) => companies[name]?.lost?.[source]?.isAbsent);
}

/** An approval may have died before it saved the state, and runs may have added records since. */
async function earlierRecord(
  { objects }: Ports,
  view: string,
  state: EntityState,
  { readId, approvalId }: { readId: string; approvalId: string },
) {
  for (let number = state.ledgerLength; number > 0; number--) {
    const { entry } = await requireCommitRecord(objects, view, number);
    const { kind, id } = entry;
    if (kind === 'approved' && id === approvalId) return entry;
    // Reads' ids sort by time.
    if ((kind === 'merged' || kind === 'refused') && id <= readId) break;
  }
  return undefined;
}

/**
 * Lifts the cap from exactly the keys that were shown, and lets go of exactly those columns. The
 * next run sweeps, and still confirms each key. With `keep`, the rows that are gone stay as archived.
 */
export async function approveRefusals(
  entity: EntitySettings,
  ports: Ports,
  shown: readonly Refusal[],
  { keep, ...order }: Order & { readonly keep?: boolean },
): Promise<void> {
  const { state, version } = await loadEntityState(entity.view, ports);
  const busy = new TruecopyError(
    'entity-held',
    `A run is at work on ${entity.name}, or has swept it since the list was shown. Run \`approve\` again when it ends.`,
  );
  if (isHeld(state, ports)) throw busy;
  if (await isBehindCommitLog(ports.objects, entity.view, state))
    throw new Damaged(`The state of ${entity.name} is older than raw.`, SYNC_REMAKES_STATE);
  const atMs = ports.clock.nowMs();
  /** Resolves to what is on record, which an attempt that died may have written. */
  const append = async (entry: CommitRecord) => {
    // A dead run may have a record there that it never counted, and its heir looks for it from here on.
    const isIdle = !state.run && !state.read && !state.closing;
    const head = isIdle ? state : { ...state };
    await appendToCommitLog(ports.objects, entity.view, head, { ...entry, ...order });
    return (await requireCommitRecord(ports.objects, entity.view, head.ledgerLength)).entry;
  };
  const note = (entry: CommitRecord) =>
    noteForLater(state, { approvals: withApprovalIn(entry, state.approvals) });
  const waiting = lostColumnsOf(state).map((loss) => JSON.stringify(loss));
  for (const refusal of shown) {
    const { company: name, list: place, columns } = refusal;
    if (columns) {
      if (!waiting.includes(JSON.stringify(refusal))) throw busy;
      const id = checksumOf(JSON.stringify([state.readsOpened, state.table?.name, name, columns]));
      note(await append({ kind: 'accepted', id, atMs, company: name, columns }));
      acceptLoss(state, refusal);
      continue;
    }
    const company = state.companies[name ?? ''];
    if (!company?.refusal || locateKeyList(ports.objects, company.refusal.list) !== place)
      throw busy;
    const { readId } = company.refusal;
    const list = { ...company.refusal.list, ...(keep && { isKept: true as const }) };
    const earlier = company.approved?.find(({ folder }) => folder === list.folder);
    if (earlier && earlier.isKept === list.isKept) continue;
    // Until the sweep, a person may change their mind, and each decision has a record.
    const approvalId = [readId, earlier && state.ledgerLength, keep && 'kept']
      .filter(Boolean)
      .join(' ');
    note(
      (await earlierRecord(ports, entity.view, state, { readId, approvalId })) ??
        (await append({ kind: 'approved', id: approvalId, atMs, list })),
    );
    approveDeletes(company, list);
    if (keep && state.table) expectArchivedRows(state.table);
  }
  if (!(await ports.state.write(layout.entityState(entity.view), encodeDocument(state), version)))
    throw busy;
}
