import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../base/json.js';
import { durationText } from '../fields.js';
import { defaultsOf } from '../resolve.js';
import { type EntitySettings, type SourceSettings, writtenEntity } from '../settings.js';

/** What a settings file must say to give this entity under this source. Defaults are left out. */
export function asWritten(entity: EntitySettings, source: SourceSettings): Record<string, unknown> {
  const resolved: Record<string, unknown> = entity;
  const implied: Record<string, unknown> = {
    ...writtenEntity.parse({}),
    ...defaultsOf(entity.name, source),
    stamp: entity.created,
    // A stored read does not keep how fast it went.
    parallel: entity.parallel,
  };
  return Object.fromEntries(
    Object.entries(writtenEntity.shape).flatMap(([name, field]) => {
      const value = resolved[name];
      if (value === undefined || isDeepStrictEqual(value, implied[name])) return [];
      // A duration is the one value that is not valid as it was parsed.
      return [[name, field.safeParse(value).success ? value : withDurationsAsText(value)]];
    }),
  );
}

function withDurationsAsText(value: unknown): unknown {
  if (typeof value === 'number') return durationText(value);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, each]) => [name, withDurationsAsText(each)]),
  );
}
