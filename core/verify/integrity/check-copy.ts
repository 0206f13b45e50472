import { counted } from '../../base/wording.js';
import { isBehindCommitLog } from '../../pipeline/upkeep/recover/check-raw.js';
import { unlessDamaged } from '../../storage/documents.js';
import { AUDIT_PREFIX, layout, RAW_PREFIX } from '../../storage/layout.js';
import { folderOf, kindOfRaw, manifestBeside } from '../../storage/raw/kinds.js';
import type { EntityState } from '../../storage/state/entity.js';
import { loadEntityState, SYNC_REMAKES_STATE } from '../../storage/state/load.js';
import { type CheckedLog, checkLog, type Link } from './check-log.js';
import { checkObjects, type Expected, expectationsOf, type Faults } from './check-objects.js';
import { addedObject, Consequences } from './consequences.js';
import type { Inspector } from './inspector.js';
import type { CopyIntegrity, Damage, Head } from './result.js';

export interface CheckedCopy
  extends Pick<CopyIntegrity, 'head' | 'damage' | 'unsealed' | 'doubts' | 'notices'> {
  readonly metHeads: readonly Head[];
  readonly named: readonly string[];
}

interface Findings {
  readonly view: string;
  /** Undefined where none is stored, or it is damaged. */
  readonly state: EntityState | undefined;
  readonly log: CheckedLog;
  readonly expected: Expected;
  readonly faults: Faults;
  readonly consequences: Consequences;
}

/**
 * Checks one copy's raw and audits. `keys` were listed before this loads the state, so the state knows
 * of each that a run has written, and runs may go on meanwhile.
 */
export async function checkCopy(
  inspector: Inspector,
  { view, isServed }: { view: string; isServed: boolean },
  keys: readonly string[],
  heads: readonly string[],
): Promise<CheckedCopy> {
  const { state, version, damage: stateDamage } = await loadEntityState(view, inspector.ports);
  const log = await checkLog(inspector, view, keys, state);
  const { expected, sealedAgain } = expectationsOf(view, log.links, state);
  const faults = await checkObjects(inspector, view, expected);
  // A state that was lost comes back empty, until a run has caught up with raw.
  const isBlank = state.ledgerLength === 0 && state.readsOpened === 0 && log.links.length > 0;
  const known = version && !stateDamage && !isBlank ? state : undefined;
  const noState = 'It has no state to say where its commit log ends.';
  const consequences = new Consequences(log.links);
  const findings = { view, state: known, log, expected, faults, consequences };
  const unnamed = sortUnnamed(findings, keys);
  const alone: Expected = new Map(
    [...unnamed.unsealed, ...unnamed.unchecked].map((key) => [key, undefined]),
  );
  const faultsAlone = await checkObjects(inspector, view, alone);
  const last = log.links.at(-1);
  const headAt = ({ number, hash }: Link) => ({ record: number, hash });
  const sealed = new Set(log.links.flatMap(({ names }) => Object.keys(names)));
  const waiting = Object.keys(state.unsealed ?? {}).filter((key) => !sealed.has(key));
  const unsealed = [...waiting, ...unnamed.unsealed].filter((key) => kindOfRaw(key) !== 'metadata');
  const isChained = last?.previous !== undefined;
  return {
    head: last && isChained && log.faults.size === 0 ? headAt(last) : null,
    metHeads: log.links.filter(({ hash }) => heads.includes(hash)).map(headAt),
    named: [...expected.keys(), ...alone.keys()],
    damage: [
      ...(!isServed && !version && !last && log.faults.size === 0 ? [lostCopy(view)] : []),
      ...damageOfLog(findings),
      ...(await recordsPastState(inspector, findings, version)),
      ...damageOfObjects({ ...findings, faults: new Map([...faultsAlone, ...faults]) }),
      ...unnamed.added.map(addedObject),
    ],
    unsealed: [...new Set(unsealed.map(folderOf))].sort(),
    doubts: [
      isServed && last && !known && `${noState} ${SYNC_REMAKES_STATE}`,
      isServed &&
        last &&
        !isChained &&
        'An earlier release wrote its commit log. `truecopy sync` seals it.',
      unnamed.unchecked.length > 0 &&
        `${counted(unnamed.unchecked.length, 'object')} cannot be checked in full until what names them is restored.`,
    ].filter((doubt) => typeof doubt === 'string'),
    // No run writes to a copy that has left the settings, so these would be doubts for good.
    notices: [
      ...(!isServed && last && !known ? [noState] : []),
      ...(!isServed && last && !isChained
        ? ['An earlier release wrote it, and nothing seals it.']
        : []),
      ...noticesOf(sealedAgain),
    ],
  };
}

function lostCopy(view: string): Damage {
  const object = layout.raw(view);
  const message = `${object} is missing, and so is its state, though the copy was loaded. Restore them. If you deleted them on purpose, delete ${layout.journal(view)} too.`;
  return { object, problem: 'missing', message, closedPeriods: [] };
}

function damageOfLog({ view, log, consequences }: Findings): Damage[] {
  const { text, closedPeriods } = consequences.ofRecord();
  return [...log.faults]
    .sort(([a], [b]) => a - b)
    .map(([number, { problem, how }]) => {
      const object = layout.commitRecord(view, number);
      const message = problem === 'added' ? 'Find out who added it, and delete it.' : text;
      return { object, problem, message: `${object} ${how}. ${message}`, closedPeriods };
    });
}

async function recordsPastState(
  { ports }: Inspector,
  { view, state, log }: Findings,
  version: string | undefined,
): Promise<Damage[]> {
  if (!state || log.faults.size > 0 || log.links.length <= state.ledgerLength) return [];
  if (!(await isBehindCommitLog(ports.objects, view, state).catch(unlessDamaged))) return [];
  // A run may have gone on since the state was loaded.
  if ((await loadEntityState(view, ports)).version !== version) return [];
  return log.links.slice(state.ledgerLength).map(({ number, kind }) => {
    const object = layout.commitRecord(view, number);
    const message = `${object} is a record of the kind \`${kind}\` that no run knows of. If you have put back an older state, \`truecopy sync\` catches up. Otherwise find out who added it, and delete it before the next run.`;
    return { object, problem: 'added', message, closedPeriods: [] };
  });
}

function damageOfObjects({ state, faults, consequences }: Findings): Damage[] {
  // Their new hashes are sealed when that work ends.
  const areAuditsChanging = state?.purge !== undefined || state?.rebuild !== undefined;
  return [...faults]
    .filter(([key]) => !(areAuditsChanging && key.startsWith(AUDIT_PREFIX)))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([object, problem]) => {
      const { text, closedPeriods } = consequences.of(object);
      const how = problem === 'missing' ? 'is missing' : 'does not match its hash';
      return { object, problem, message: `${object} ${how}. ${text}`, closedPeriods };
    });
}

/** Tells the objects that a run has yet to seal from those that someone else put there. */
function sortUnnamed(findings: Findings, keys: readonly string[]) {
  const { log, expected, faults } = findings;
  const stored = new Set(keys);
  const open = openFoldersOf(findings);
  const sorted = { unsealed: [] as string[], added: [] as string[], unchecked: [] as string[] };
  const isLogBroken = [...log.faults.values()].some(({ problem }) => problem !== 'added');
  for (const key of keys) {
    const kind = kindOfRaw(key);
    if (kind === 'record' || expected.has(key)) continue;
    const [, view = '', readId = ''] = key.split('/');
    const manifest = kind ? manifestBeside(key) : layout.manifest(view, readId);
    const isOfNamedRead = expected.has(manifest);
    const isOurs = kind !== undefined || (key.startsWith(AUDIT_PREFIX) && stored.has(manifest));
    const isOpen = open.some((folder) => key.startsWith(folder));
    if (!isOurs) sorted.added.push(key);
    else if (faults.has(manifest) || (isLogBroken && !isOfNamedRead)) sorted.unchecked.push(key);
    else if (kind === 'segment' && isOfNamedRead) sorted.added.push(key);
    else if (isOpen) sorted.unsealed.push(key);
    else sorted.added.push(key);
  }
  return sorted;
}

function openFoldersOf({ view, state, log }: Findings): readonly string[] {
  if (!state) return log.links.length > 0 ? [RAW_PREFIX, AUDIT_PREFIX] : [];
  const { loose = [], read, run, rebuild, ledgerHash } = state;
  return [
    ...loose,
    ...(rebuild || !ledgerHash ? [layout.audits(view)] : []),
    ...(read ? [layout.read(view, read.readId), layout.audit(view, read.readId)] : []),
    ...(run ? [layout.activeCounts(view, run.runId)] : []),
  ];
}

function noticesOf(sealedAgain: ReadonlyMap<string, number>): string[] {
  const records = [...new Set(sealedAgain.values())];
  return records.map((record) => {
    const files = [...sealedAgain.values()].filter((each) => each === record).length;
    return `Record ${record} gave a new hash to ${counted(files, 'audit file')}, as a rebuild or a change of \`exclude\` does. An earlier head does not vouch for them.`;
  });
}
