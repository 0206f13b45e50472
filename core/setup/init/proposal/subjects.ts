import { findEntity, resolveSettings } from '../../../settings/parse.js';
import { companiesOf } from '../../../source/companies.js';
import type { SourceClient } from '../../../source/http/client.js';
import { openProtocol } from '../../../source/protocols/open-protocol.js';
import type { Subject } from '../../trials/subject.js';

/** In the shape of the settings file. */
export type Written = Readonly<Record<string, unknown>>;

/** Loads proposed settings as a run would, so that each entity can be tried for its first company. */
export function subjectsOf(
  writtenSource: Written,
  entities: Written,
  client: SourceClient,
  metadata?: Uint8Array,
): (name: string) => Subject {
  const written = { name: 'erp', source: writtenSource, entities };
  const settings = resolveSettings(written, 'truecopy init');
  const { source } = settings;
  const protocol = openProtocol(source);
  return (name) => {
    const entity = findEntity(settings, name);
    const schema = protocol.describe(entity, metadata);
    const [company] = companiesOf(entity, schema);
    const collection = protocol.collection(entity, schema, company);
    return { source, entity, schema, company, collection, client };
  };
}
