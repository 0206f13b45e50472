import { collectionOf } from '../pipeline/1-read/collections.js';
import { rowTyper, valuesOf } from '../pipeline/1-read/stage/type-row.js';
import { listedMembers, lookupSubject } from '../pipeline/3-confirm/examination.js';
import { KeyLookup } from '../pipeline/3-confirm/key-lookup.js';
import { asListed, lackingIn } from '../pipeline/3-confirm/likeness.js';
import type { Column } from '../schema/types.js';
import { valueWatch } from '../schema/value-watch.js';
import type { Comparison } from '../storage/verify/progress.js';
import { indexOfSource } from '../warehouse/sql/columns.js';
import { noteRuling, noteVanished } from './certificate.js';
import type { VerifyContext } from './context.js';
import { type Finding, Judge, type Served, type Suspect } from './judge.js';
import { getChunk, putChunk } from './work-files.js';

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
    const suspects = await getChunk(context, 'suspects', part.recheckedPortions);
    const { answers, partlyShown } = await askAgain(suspects.filter(needsAsking));
    const findings: Finding[] = [];
    const others = { right: 0, pending: 0, undecided: 0 };
    const covered = { unsafeRows: progress.unsafeRows };
    const vanished: string[] = [];
    for (const earlier of suspects) {
      const isAnswered = answers.has(earlier.key);
      const suspect = isAnswered ? { ...earlier, source: answers.get(earlier.key) } : earlier;
      const ruling = isAnswered ? judge.rule(suspect) : judge.ruleByRead(suspect);
      const kind = ruling === 'right' && partlyShown.has(earlier.key) ? 'undecided' : ruling;
      const hasVanished = earlier.isCovered && earlier.source && !suspect.source;
      if (hasVanished) vanished.push(earlier.key);
      else noteRuling(suspect, kind, covered);
      if (kind === 'right' || kind === 'pending' || kind === 'undecided') others[kind]++;
      else findings.push({ ...suspect, kind });
    }
    await putChunk(context, 'findings', part.recheckedPortions, findings);
    part.recheckedPortions++;
    for (const { key, source } of part.isSampled ? [] : suspects) {
      if (!source && answers.has(key)) part.unserved[answers.get(key) ? 'present' : 'absent']++;
    }
    part.wrongRows += findings.length;
    part.decidedRows += findings.length + others.right;
    progress.unsafeRows = covered.unsafeRows;
    noteVanished(vanished, progress);
    progress.pending += others.pending;
    progress.undecided += others.undecided;
    await context.saveIfDue();
  }
}

interface Rechecked {
  /** By key: undefined for a row that is absent, and none where the source would not say. */
  readonly answers: Map<string, Served | undefined>;
  /** Rows with a cell that neither the read nor the lookup has shown. */
  readonly partlyShown: Set<string>;
}

function asker(context: VerifyContext) {
  const { part, entity } = context;
  const read = context.sourceRead;
  const { schema } = read;
  const subject = lookupSubject(context, read, collectionOf(context.protocol(), read));
  const listed = listedMembers(context, read);
  const typeRow = rowTyper(schema, entity, valueWatch({ schema }, context.state));
  const positions = (part.columns as Column[]).map(({ source }) => indexOfSource(schema, source));
  return async (suspects: readonly Suspect[]): Promise<Rechecked> => {
    const keyLookup = new KeyLookup(context, subject);
    const keys = [...new Set(suspects.map(({ key }) => key))];
    await keyLookup.about(keys, (part.comparison as Comparison).controls);
    const answers = new Map<string, Served | undefined>();
    const partlyShown = new Set<string>();
    for (const { key, source, copy } of suspects) {
      const finding = keyLookup.findings.get(key);
      const answer = keyLookup.rows.get(key);
      if (finding === 'absent') answers.set(key, undefined);
      if (finding !== 'present' || !answer) continue;
      const row = typeRow(
        answer.lookup.hasOwnRoute ? asListed(answer.row, listed?.others) : answer.row,
      );
      if ('reason' in row) {
        answers.set(key, { reason: row.reason });
        continue;
      }
      // Of a member that the lookup leaves out, it says nothing.
      const lacking = lackingIn(answer.row, schema, listed);
      const earlier = source && 'cells' in source ? source.cells : copy;
      const values = valuesOf(row);
      const cells = positions.map(
        (position, at) => (lacking.includes(position) ? earlier?.[at] : values[position]) ?? null,
      );
      answers.set(key, { cells, hash: row.hash });
      if (!source && lacking.length > 0) partlyShown.add(key);
    }
    return { answers, partlyShown };
  };
}
