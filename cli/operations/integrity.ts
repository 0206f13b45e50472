import type { Log } from '../../core/base/ports.js';
import { findEntities } from '../../core/settings/parse.js';
import type { Settings } from '../../core/settings/settings.js';
import { checkStore } from '../../core/verify/integrity/check-store.js';
import type { Integrity } from '../../core/verify/integrity/result.js';
import type { Backend } from '../base/backend.js';
import { compareWithRaw } from './compare-with-raw.js';
import { servedRows } from './served-rows.js';

export interface IntegrityChoice {
  readonly aws?: boolean;
  readonly entities?: readonly string[];
  readonly heads?: readonly string[];
  readonly log: Log;
}

export async function integrity(
  settings: Settings,
  backend: Backend,
  { aws, entities, heads = [], log }: IntegrityChoice,
): Promise<Integrity> {
  const chosen = entities && findEntities(settings, entities);
  const ports = await backend.ports({ onlyLooks: true });
  return checkStore(settings, ports, {
    entities: chosen,
    heads: heads.map((head) => head.toLowerCase()),
    checkViews: (entity) => compareWithRaw(settings, entity, ports, servedRows(settings, aws, log)),
  });
}
