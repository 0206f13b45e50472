import { findingsRecord, readFindings } from '../confirm/findings.js';
import { Inquiry } from '../confirm/inquiry.js';
import type { OpenRead } from '../read/open-read.js';
import type { Column } from '../schema/types.js';
import type { Lookup } from '../source/source.js';
import { indexOfSource } from '../sql/columns.js';
import { keyPartsReader } from '../stage/keys.js';
import { rowTyper, valuesOf } from '../stage/type-row.js';
import type { VerifyContext } from './context.js';
import { type Finding, Judge, type Served, type Suspect } from './judge.js';
import type { Comparison } from './progress.js';
import { getPortion, putPortion } from './work-files.js';

/** Once the source has borne the read out this often, it is asked only where the read cannot tell. */
const ENOUGH_WRONG_ROWS = 1000;

/** Asks the source for each suspect again. It is then seen after the copy, which cannot be ahead of it. */
export async function recheckStep(context: VerifyContext): Promise<void> {
  const { part, progress } = context;
  const judge = new Judge(context);
  const askAgain = asker(context);
  const needsAsking = (suspect: Suspect) => {
    if (suspect.isDuplicate) return false;
    if (judge.ruleByRead(suspect) === 'undecided') return true;
    // A read that has hidden one live row may have hidden any, whatever its count said.
    const { absent, present } = part.unserved;
    if (!suspect.source) return present > 0 || absent < ENOUGH_WRONG_ROWS;
    // An export stands still, so a row that the source served needs no second look.
    return part.wrongRows < ENOUGH_WRONG_ROWS && !progress.task.against;
  };

  while (part.recheckedPortions < (part.comparison as Comparison).portions) {
    context.pauseIfOutOfTime();
    const suspects = await getPortion(context, 'suspects', part.recheckedPortions);
    const answers = await askAgain(suspects.filter(needsAsking).map(({ key }) => key));
    const findings: Finding[] = [];
    const others = { right: 0, pending: 0, undecided: 0 };
    for (const earlier of suspects) {
      const isAnswered = answers.has(earlier.key);
      const suspect = isAnswered ? { ...earlier, source: answers.get(earlier.key) } : earlier;
      const kind = isAnswered ? judge.rule(suspect) : judge.ruleByRead(suspect);
      if (kind === 'right' || kind === 'pending' || kind === 'undecided') others[kind]++;
      else findings.push({ ...suspect, kind });
    }
    await putPortion(context, 'findings', part.recheckedPortions, findings);
    part.recheckedPortions++;
    for (const { key, source } of part.isSampled ? [] : suspects) {
      if (!source && answers.has(key)) part.unserved[answers.get(key) ? 'present' : 'absent']++;
    }
    part.wrongRows += findings.length;
    part.decidedRows += findings.length + others.right;
    progress.pending += others.pending;
    progress.undecided += others.undecided;
    await context.saveNowAndThen();
  }
}

/** The answers are by key: undefined for a row that is absent, and none where the source would not say. */
function asker(context: VerifyContext) {
  const { part, entity } = context;
  const { schema, company } = part.read as OpenRead;
  const collection = context.protocol().collection(entity, schema, company);
  const positions = (part.columns as Column[]).map(({ source }) => indexOfSource(schema, source));
  const broken = new Set<Lookup>();
  return async (keys: string[]): Promise<Map<string, Served | undefined>> => {
    const inquiry = new Inquiry(context, collection, keyPartsReader(schema), broken);
    await inquiry.about([...new Set(keys)], (part.comparison as Comparison).controls);
    const found = (finding: string) => keys.filter((key) => inquiry.findings.get(key) === finding);
    const findings = { absent: found('absent'), present: found('present') };
    const exchanges = [...inquiry.exchanges, findingsRecord(entity.name, 0, findings)];
    const { nearMisses } = readFindings(exchanges, collection, rowTyper(schema, entity));

    const answers = new Map<string, Served | undefined>();
    for (const key of findings.absent) answers.set(key, undefined);
    for (const row of nearMisses) {
      if ('reason' in row) answers.set(row.key, { reason: row.reason });
      else {
        const values = valuesOf(row);
        const cells = positions.map((position) => values[position] ?? null);
        answers.set(row.key, { cells, hash: row.hash });
      }
    }
    return answers;
  };
}
