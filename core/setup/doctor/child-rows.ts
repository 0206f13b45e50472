import type { ChildRows, Page } from '../../base/exchange.js';
import { counted } from '../../base/wording.js';
import { keyPartsReader, keyText } from '../../schema/keys.js';
import type { ParentLink } from '../../schema/types.js';
import type { EntitySettings } from '../../settings/settings.js';
import type { Collection } from '../../source/source.js';
import { attempt, attemptPage, keysOf, type Subject } from '../trials/subject.js';
import { type Check, check, worstStatus } from './check.js';
import { checkPaging, PLAIN, type SampledRows } from './paging.js';

const NAME = 'parent';

export interface ParentFindings {
  readonly check: Check;
  /** Whether a poll can ask for the rows of changed parents only. */
  readonly works: boolean;
  /** Whether the source says how many rows each parent has. */
  readonly countsChildRows?: boolean;
}

const linkOf = ({ schema }: Subject) => schema.traits?.parent as ParentLink;

/** Pages that list parents, seen as pages of those parents' keys, which is what is paged and counted. */
export function parentsOf(subject: Subject, pages: Collection): Subject {
  const { schema } = linkOf(subject);
  const { scope, pagings, counters } = pages;
  const collection: Collection = {
    scope,
    pagings,
    counters,
    lookups: [],
    pageRequest: (selection, position) => pages.pageRequest(selection, position),
    parsePage(response) {
      const page = pages.parsePage(response);
      const rows = (page.families ?? []).map(({ parent }) =>
        Object.fromEntries(schema.key.map((source, index) => [source, parent[index]])),
      );
      return { ...page, rows };
    },
  };
  return { ...subject, entity: subject.entity.parentEntity as EntitySettings, schema, collection };
}

/** A sample of parents, as one of the rows under them. */
export function childrenIn(sample: SampledRows): SampledRows {
  const rows = (sample.page.value.families ?? []).flatMap((children) => children.rows);
  return { ...sample, page: { ...sample.page, value: { rows } } };
}

/** For rows with a set of their own, whose polls alone go through the parent. */
export async function checkPolledParents(subject: Subject, pages: Collection) {
  const parents = parentsOf(subject, pages);
  const { checks, sample } = await checkPaging(parents);
  if (sample) return checkParent(subject, parents, sample);
  const message = `${checks[0]?.message} Check \`parent.navigation\`, or remove \`parent\` to read every row each run.`;
  return { check: check(NAME, worstStatus(checks), message), works: false };
}

export async function checkParent(
  subject: Subject,
  parents: Subject,
  { start, page }: SampledRows,
): Promise<ParentFindings> {
  const { name, stamp } = parents.entity;
  const stampedFromMs = page.serverTimeMs ?? page.requestedAtMs;
  const poll = stamp && (await attemptPage(parents, start, { ...PLAIN, stampedFromMs }));
  if (poll && 'failure' in poll) {
    const message = `Asked for the rows under recently changed ${name}: ${poll.failure} Name another \`stamp\` on ${name}.`;
    return { check: check(NAME, 'fail', message), works: false };
  }
  const fault = linkFault(subject, page.value) ?? (await onwardFault(subject, page.value));
  if (fault) return { check: fault, works: false };
  const { families: byParent = [] } = page.value;
  const rows = byParent.reduce((sum, children) => sum + children.rows.length, 0);
  const found = `The first ${counted(byParent.length, 'row')} of ${name} came with ${counted(rows, 'row')}.`;
  const effect = stamp ? '' : ` ${name} has no \`stamp\`, so there is nothing to poll by.`;
  const { hasNestedCounts } = subject.collection.polled ?? subject.collection;
  const again = hasNestedCounts ? await attemptPage(parents, start) : undefined;
  const withCounts = (again && 'value' in again && again.value.families) || byParent;
  const countsChildRows =
    again !== undefined && 'value' in again && withCounts.every(({ count }) => count !== undefined);
  return {
    check:
      (await cutFault(subject, withCounts)) ??
      check(NAME, stamp && rows > 0 ? 'ok' : 'note', found + effect),
    works: stamp !== undefined,
    countsChildRows,
  };
}

/** A row that names another parent than the one it came under cannot be found missing there. */
function linkFault(subject: Subject, { families: byParent = [] }: Page): Check | undefined {
  const { on } = linkOf(subject);
  const readLink = keyPartsReader({ ...subject.schema, key: on });
  for (const { parent, rows } of byParent) {
    const other = rows.map(readLink).find((link) => keyText(link) !== keyText(parent));
    if (!other) continue;
    const message = `A row under the parent ${keyText(parent)} has ${keyText(other)} in ${on.join(', ')}. Set \`parent.on\` to the properties that hold the parent's key.`;
    return check(NAME, 'warn', message);
  }
  return undefined;
}

async function onwardFault(
  subject: Subject,
  { families: byParent = [] }: Page,
): Promise<Check | undefined> {
  const { moreChildren } = subject.collection.polled ?? subject.collection;
  const long = byParent.find(({ next }) => next !== undefined);
  if (!moreChildren || !long?.next) return undefined;
  const onward = await attempt(
    subject,
    moreChildren.request({ parent: long.parent, link: long.next }),
    (reply) => moreChildren.parse(reply, long.parent),
  );
  if (!('failure' in onward)) return undefined;
  return check(NAME, 'fail', `The link to more rows under one parent fails. ${onward.failure}`);
}

/** A limit on `$expand` would stop the parent with most rows, so those are asked for at their own address. */
async function cutFault(
  subject: Subject,
  byParent: readonly ChildRows[],
): Promise<Check | undefined> {
  const { moreChildren } = subject.collection.polled ?? subject.collection;
  const [longest] = byParent
    .filter(({ next }) => next === undefined)
    .toSorted((a, b) => (b.count ?? b.rows.length) - (a.count ?? a.rows.length));
  if (!moreChildren || !longest || longest.rows.length < 2) return undefined;
  const { parent, rows, count = 0 } = longest;
  const from = async (skipRows: number) => {
    const request = moreChildren.request({ parent, skipRows, isUnordered: true });
    const trial = await attempt(subject, request, (reply) => moreChildren.parse(reply, parent));
    return 'value' in trial ? keysOf(subject, trial.value.rows) : undefined;
  };
  const known = new Set(keysOf(subject, rows));
  const served = (await from(rows.length)) ?? (await from(0));
  const cut = `The rows under ${keyText(parent)} stop at ${rows.length}`;
  if (served?.some((key) => !known.has(key))) {
    return check(
      NAME,
      'note',
      `${cut}, with no link to the rest. Runs read such rows at their parent's own address, which takes more requests.`,
    );
  }
  const fix = 'Read them from a set of their own, if the source has one, or have its limit raised.';
  if (count > rows.length) {
    return check(NAME, 'warn', `${cut} of ${count}, and the rest cannot be asked for. ${fix}`);
  }
  const alike = byParent.filter((children) => children.rows.length === rows.length);
  const looksCut =
    !served && longest.count === undefined && alike.length > 1 && rows.length % 50 === 0;
  return looksCut
    ? check(
        NAME,
        'warn',
        `${cut}, as do those of other parents, which looks like a limit, and no more can be asked for. ${fix}`,
      )
    : undefined;
}
