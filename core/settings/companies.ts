import type { EntitySettings, SourceSettings } from './settings.js';

export const COMPANY_PLACEHOLDER = '{company}';

/** The source with the entity's own options and headers in place of those of the same name. */
export function sourceFor(source: SourceSettings, entity: EntitySettings): SourceSettings {
  return {
    ...source,
    query: { ...source.query, ...entity.query },
    headers: Object.fromEntries(
      Object.entries({ ...source.headers, ...entity.headers }).map(([name, value]) => [
        name.toLowerCase(),
        value,
      ]),
    ),
  };
}

/** Whether each company has an address of its own, so that rows do not say whose they are. */
export function isAddressedByCompany(source: SourceSettings, entity: EntitySettings): boolean {
  const { url, query, headers } = sourceFor(source, entity);
  return namesCompany(
    url,
    entity.path,
    entity.filter,
    Object.values(query),
    Object.values(headers),
  );
}

export function namesCompany(...settings: unknown[]): boolean {
  return JSON.stringify(settings).includes(COMPANY_PLACEHOLDER);
}
