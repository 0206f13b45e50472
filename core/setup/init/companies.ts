import { COMPANY_PLACEHOLDER } from '../../settings/companies.js';
import type { Preset } from '../../settings/presets.js';
import type { SourceSettings } from '../../settings/settings.js';
import type { SourceClient } from '../../source/http/client.js';
import type { EntitySetModel } from '../../source/protocols/odata/model.js';
import { parseFeed } from '../../source/protocols/odata/replies.js';
import { JSON_HEADERS } from '../../source/protocols/rest/list.js';
import { Address } from '../../source/request/address.js';

interface Companies {
  readonly source?: { readonly url: string; readonly companies: readonly string[] };
  readonly advice: string;
}

/**
 * Where a product serves its data only below a company and the address names none, lists the
 * companies that this user may read.
 */
export async function findCompanies(
  preset: Preset | undefined,
  source: SourceSettings,
  sets: readonly EntitySetModel[],
  client: SourceClient | undefined,
): Promise<Companies | undefined> {
  const set = sets.find(({ name }) => name === preset?.companySet);
  if (!set || source.url.endsWith(')')) return undefined;
  const ending = `/${set.name}(${COMPANY_PLACEHOLDER})`;
  const url = source.url + ending;
  if (source.companies) {
    return {
      source: { url, companies: source.companies },
      advice: `source.url now ends in ${ending}.`,
    };
  }
  const request = new Address(source, set.name, undefined).request({}, JSON_HEADERS);
  const rows = (await client?.get(request, parseFeed))?.value.rows ?? [];
  if (rows.length === 0) {
    return { advice: `End source.url in ${ending}, and list the ids under source.companies.` };
  }
  const companies = rows.map((row) => String(row[set.key[0] ?? '']));
  const names = rows.map((row, at) => `${row.name} (${companies[at]})`);
  return {
    source: { url, companies },
    advice: `Every company is copied: ${names.join(', ')}. Take out of source.companies any that you do not want.`,
  };
}
