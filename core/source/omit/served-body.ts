import type { SourceResponse } from '../../base/exchange.js';
import { bodyText, isObject } from '../../base/json.js';
import { MAX_NESTING } from '../../base/limits.js';
import { COMPANY_OF_READ, type EntitySchema, FROM_PARENT } from '../../schema/types.js';
import { isAnnotationOfRow } from '../../schema/values-json.js';
import { isOmitted, lastMemberOf, type Omissions, pathOf } from '../../settings/omissions.js';
import { isAboutAnother } from './cut-row.js';

/** One kind of row that a reply may hold: the entity's own, or its parent's. */
export interface RowKind {
  readonly omissions: Omissions;
  readonly schema: EntitySchema;
  /** The member under which a parent holds the entity's rows. */
  readonly navigation?: string;
}

interface BodySurvey {
  /** Some member anywhere in it may be one that is left out. */
  readonly holdsOmitted: boolean;
  readonly hasRows: boolean;
  /** Its headers, and its texts that fill no cell. */
  readonly remarks: readonly string[];
}

const topOf = (source: string) => pathOf(source)[0] as string;

/** Looks through a whole reply, since a parser takes only some of it: a count comes with a row too. */
export function bodySurveyor(kinds: readonly RowKind[]): (response: SourceResponse) => BodySurvey {
  const excluded = new Set(
    kinds.flatMap(({ omissions }) => omissions.exclude.map((name) => lastMemberOf(pathOf(name)))),
  );
  const shapes = kinds.map(({ omissions, schema }) => ({
    key: schema.key.filter((part) => part !== COMPANY_OF_READ && !part.startsWith(FROM_PARENT)),
    selected:
      omissions.select &&
      new Set([
        ...omissions.select,
        ...schema.columns.flatMap(({ source }) =>
          isOmitted(omissions, schema, source) ? [] : source,
        ),
      ]),
  }));
  const navigation = kinds.find((kind) => kind.navigation)?.navigation;

  /** Undefined for an object that is no row. */
  const holdsUnselected = (holder: Record<string, unknown>, isChild: boolean) => {
    const isParent = navigation !== undefined && navigation in holder;
    const fitting = shapes.filter(
      ({ key }, at) =>
        (at === 0 ? !isParent : !isChild) && key.some((part) => topOf(part) in holder),
    );
    if (fitting.length === 0) return undefined;
    return fitting.some(({ selected }) =>
      Object.keys(holder).some(
        (name) =>
          selected &&
          !selected.has(name) &&
          (!isAnnotationOfRow(name, holder) || isAboutAnother(name, selected)),
      ),
    );
  };

  return (response) => {
    const remarks = Object.values(response.headers ?? {});
    let [holdsOmitted, hasRows] = [false, false];
    const visit = (value: unknown, depth: number, place: 'around' | 'cell' | 'children') => {
      if (depth > MAX_NESTING) holdsOmitted = true;
      if (holdsOmitted) return;
      const isText = typeof value === 'string' || typeof value === 'number';
      if (isText && place !== 'cell') remarks.push(String(value));
      if (Array.isArray(value)) for (const item of value) visit(item, depth + 1, place);
      if (!isObject(value) || '__deferred' in value) return;
      const isOver = place === 'cell' ? undefined : holdsUnselected(value, place === 'children');
      hasRows ||= isOver !== undefined;
      holdsOmitted ||= isOver === true;
      for (const name in value) {
        const isLink = isObject(value[name]) && '__deferred' in value[name];
        holdsOmitted ||= !isLink && (excluded.has(name) || excluded.has(name.split('@')[0]));
        const isCell = isOver !== undefined && !isAnnotationOfRow(name, value);
        visit(value[name], depth + 1, name === navigation ? 'children' : isCell ? 'cell' : place);
      }
    };
    visit(contentOf(response), 0, 'around');
    return { holdsOmitted, hasRows, remarks };
  };
}

/** A 404 or a count in a header may come with any body. */
function contentOf(response: SourceResponse): unknown {
  try {
    return JSON.parse(bodyText(response));
  } catch {
    return Buffer.from(response.body).toString();
  }
}
