import type { SourceRow } from '../../../base/exchange.js';
import { counted } from '../../../base/wording.js';
import { snakeCase } from '../../../schema/naming.js';
import type { ColumnType } from '../../../schema/types.js';
import type { RestSettings } from '../../../settings/rest.js';
import { askList, type Reply } from '../../trials/reply.js';
import { stampMsOf, tryStampFilter } from '../../trials/stamp-filter.js';
import { type Subject, startOf, withRest } from '../../trials/subject.js';
import { isStampName } from '../proposal/stamp.js';

const USUAL_PARAMETERS = (
  'updated_since modified_since updated_after modified_after updatedSince modifiedSince ' +
  'updatedAfter modifiedAfter changed_since changedSince last_modified since start_time'
).split(' ');
const SUFFIXES = ['_since', '_min', '_gte', '__gte', '[gte]', '_from', '_after', 'Since', 'From'];

/** The years 1973 to 2096, in seconds. */
const EPOCH_SECONDS = { from: 1e8, to: 4e9 };

interface StampCandidate {
  readonly stamp: string;
  readonly times?: RestSettings['times'];
}

export interface StampProposal {
  readonly since?: string;
  readonly replies: readonly Reply[];
  readonly doubt?: string;
}

/** The member that seems to say when a row last changed, in ISO 8601 or as an epoch time. */
export function likelyRestStamp(
  columns: Readonly<Record<string, ColumnType>>,
  rows: readonly SourceRow[],
): StampCandidate | undefined {
  const names = Object.keys(columns).filter(isStampName);
  const typed = (type: ColumnType) => names.find((name) => columns[name] === type);
  const stamp = typed('timestamp') ?? typed('date');
  if (stamp) return { stamp };
  for (const name of names) {
    const values = rows.map((row) => row[name]).filter(Boolean);
    const areEpochs = (perSecond: number) =>
      values.every(
        (value) =>
          typeof value === 'number' &&
          value > EPOCH_SECONDS.from * perSecond &&
          value < EPOCH_SECONDS.to * perSecond,
      );
    const times = areEpochs(1) ? 'epoch-seconds' : areEpochs(1000) && 'epoch-ms';
    if (times && values.length > 0) return { stamp: name, times };
  }
  return undefined;
}

/** Tries the usual names for a filter on the subject's stamp, until one is shown to work. */
export async function findSince(subject: Subject): Promise<StampProposal> {
  const { stamp = '' } = subject.entity;
  const { rows, fetched } = await askList(subject);
  const nowMs = fetched?.serverTimeMs ?? fetched?.requestedAtMs ?? 0;
  const given = subject.source.rest?.since;
  const own = [...SUFFIXES.map((suffix) => stamp + suffix), `min_${snakeCase(stamp)}`];
  let doubt: string | undefined;
  for (const since of given ? [given] : new Set([...USUAL_PARAMETERS, ...own])) {
    const filtered = withRest(subject, { since });
    const { outcome, shiftHours, replies } = await tryStampFilter(
      filtered,
      startOf(filtered),
      editedOf(subject, rows),
      nowMs,
    );
    if (outcome === 'works') return { since, replies };
    if (outcome === 'untried') break;
    if (shiftHours) {
      doubt ??= `?${since}= finds a row only from ${counted(shiftHours, 'hour')} before its ${stamp}, so no \`stamp\` is set and each run reads every row.`;
    }
  }
  return { replies: [], doubt };
}

/** A filter on the time of creation passes for one on the stamp, but for rows edited since. */
function editedOf(subject: Subject, rows: readonly SourceRow[]): readonly SourceRow[] {
  const { schema, entity } = subject;
  const created = schema.columns.find(
    ({ name, type }) => /creat/.test(name) && type === 'timestamp',
  );
  const byCreation = { ...subject, entity: { ...entity, stamp: created?.source } };
  const edited = rows.filter((row) => stampMsOf(subject, row) > stampMsOf(byCreation, row) + 1000);
  return edited.length > 0 ? edited : rows;
}
