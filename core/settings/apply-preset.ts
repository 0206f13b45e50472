import { isObject } from '../base/json.js';
import { PRESET_NAMES } from './preset-names.js';
import { PRESETS } from './presets.js';

type Mapping = Record<string, unknown>;

/** Merges the defaults of `source.preset` beneath what was written. */
export function applyPreset(written: Mapping): Mapping {
  const { source, entities } = written;
  const name = PRESET_NAMES.find((known) => isObject(source) && source.preset === known);
  if (!name || !isObject(source)) return written;
  const preset = PRESETS[name];
  const hasUsualAuth = isObject(source.auth) && source.auth.type === preset.auth.type;
  const auth = hasUsualAuth && { auth: withOrigin(preset.auth, String(source.url)) };
  const withDefaults = ([entityName, entity]: [string, unknown]) => {
    const set = (isObject(entity) && entity.path) || entityName;
    return [entityName, beneath(entity, preset.entities?.[String(set)])];
  };
  return {
    ...written,
    source: beneath(source, { ...preset.source, ...auth }),
    entities: isObject(entities)
      ? Object.fromEntries(Object.entries(entities).map(withDefaults))
      : entities,
  };
}

function withOrigin(auth: Mapping, url: string): Mapping {
  const origin = URL.canParse(url) ? new URL(url).origin : '';
  return JSON.parse(JSON.stringify(auth).replaceAll('{origin}', origin));
}

/** Fixed options and headers merge name by name; any other setting is replaced whole. */
function beneath(written: unknown, defaults: Mapping | undefined, depth = 0): unknown {
  if (!isObject(written) || !defaults) return written;
  const ownNames = new Set(Object.keys(written).map((name) => name.toLowerCase()));
  const merged = { ...written };
  for (const [name, value] of Object.entries(defaults)) {
    if (!ownNames.has(name.toLowerCase())) merged[name] = value;
    else if (depth === 0 && isObject(value)) merged[name] = beneath(written[name], value, 1);
  }
  return merged;
}
