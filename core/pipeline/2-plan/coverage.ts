import { TruecopyError } from '../../base/errors.js';
import type { Ports } from '../../base/ports.js';
import { checkRule } from '../../settings/archive.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { RuleDoubt } from '../../storage/read/evidence.js';
import type { OpenRead } from '../../storage/read/open-read.js';
import type { CompanyState } from '../../storage/state/company.js';
import { companyState } from '../../storage/state/entity.js';
import { loadEntityState } from '../../storage/state/load.js';
import {
  isUnderRule,
  parentNamedBy,
  parentValues,
  storedValueAt,
} from '../../warehouse/sql/archive.js';
import { indexOfSource, stagedValue } from '../../warehouse/sql/columns.js';
import type { EngineContext, StepContext } from '../context.js';

export function hasScopeChanged({ state }: StepContext, read: OpenRead): boolean {
  const { scope } = companyState(state, read.company);
  return scope !== undefined && scope !== read.scope;
}

/** After a lost state, nothing shows whether the settings have changed what is visible. */
export function doubtOfRule({ scope, doubtsRule }: CompanyState): RuleDoubt | undefined {
  return scope === undefined ? 'scope' : doubtsRule;
}

/** The entity's parent, where that has an `archive` rule or archived rows. */
export async function archivingParentOf(
  { name, parentEntity: entity }: EntitySettings,
  ports: Pick<Ports, 'state'>,
) {
  if (!entity) return undefined;
  const { state, damage } = await loadEntityState(entity.view, ports);
  const { table } = state;
  if (table) return entity.archive || table.archivedRows ? { entity, table } : undefined;
  if (!entity.archive && !damage) return undefined;
  throw new TruecopyError(
    'table-missing',
    `Only the copy of ${entity.name} can tell which rows of ${name} are archived with their parent, and it is not there. Run \`truecopy sync --entity ${entity.view}\` first.`,
  );
}

/**
 * What sql/missing-keys.sql needs to tell which missing rows an `archive` rule covers. Undefined where
 * none can be: what a change of the settings or an edit has put out of sight was not archived.
 */
export async function coverageValues(context: EngineContext, read: OpenRead) {
  const { entity, settings, state, ports } = context;
  const schema = state.table?.schema;
  if (!schema || read.kind === 'outside' || hasScopeChanged(context, read)) return undefined;
  // The rule may have changed since the read opened.
  checkRule(entity, ports.clock.nowMs());
  const { dialect } = context.engine();
  const time = { nowMs: read.startedAtMs, calendar: settings.calendar };
  const stored = storedValueAt(dialect, schema);
  const isLinked = read.schema.traits?.parent?.on.every((name) => indexOfSource(schema, name) >= 0);
  const parent = isLinked ? await archivingParentOf(entity, ports) : undefined;
  if (!entity.archive && !parent) return undefined;
  const child = { ...schema, traits: read.schema.traits };
  const stagedOrStored = (index: number) =>
    `coalesce(${stagedValue(read.schema, index, 'line')}, ${stored(index)})`;
  return {
    isUnderRule: isUnderRule(entity, schema, stored, time),
    family: parent && {
      ...parentValues(dialect, child, parent, time),
      parentOfRow: parentNamedBy(child, stored),
      parentOfLine: parentNamedBy(child, stagedOrStored),
    },
  };
}
