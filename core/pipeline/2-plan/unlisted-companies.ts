import type { EntitySettings } from '../../settings/settings.js';
import { companiesOf } from '../../source/companies.js';
import type { EntityState } from '../../storage/state/entity.js';

/** As keys spell them. Empty where all rows are read together, or there is no table yet. */
export function listedCompanies({ table }: EntityState, entity: EntitySettings): string[] {
  return table ? companiesOf(entity, table.schema).filter((name) => name !== undefined) : [];
}

/** Of those that have been read. The rows of all companies together are under ''. */
export function unlistedCompanies(state: EntityState, entity: EntitySettings): string[] {
  const listed = listedCompanies(state, entity).map((name) => name.toLowerCase());
  if (listed.length === 0) return [];
  return Object.keys(state.companies).filter((name) => !listed.includes(name.toLowerCase()));
}

/** A state that was made again from raw knows of no company, so any may be there. */
export function holdsUnlistedCompanies(state: EntityState, entity: EntitySettings): boolean {
  if (Object.keys(state.companies).length === 0) return listedCompanies(state, entity).length > 0;
  return unlistedCompanies(state, entity).length > 0;
}
