import { counted, firstNames } from '../../../core/base/wording.js';
import type {
  EntityIndex,
  PackIndex,
  ReadFacts,
  Stated,
} from '../../../core/periods/evidence/pack-index.js';
import { INDEX_FILE } from '../../../core/periods/evidence/pack-layout.js';
import { formatCount } from '../../output/text.js';
import {
  byEntity,
  caution,
  type PageSection,
  pairs,
  paragraph,
  table,
  timeText,
} from './blocks.js';

const SIGN_IN_WORDS: Readonly<Record<string, string>> = {
  'no sign-in': 'No sign-in',
  basic: 'A user name and a password',
  'session-cookie': 'A user name and a password',
  bearer: 'A token',
  'api-key': 'An API key',
};

const VERDICT_WORDS: Readonly<Record<string, string>> = {
  exact: 'found no wrong row',
  inconclusive: 'found no wrong row, but could not rule one out',
};

export function readsSection(index: PackIndex): PageSection {
  const blocks = byEntity(index, (entity) => {
    const { stated, lastSweeps, reads } = entity;
    const scopes = [...new Set([...lastSweeps, ...reads].map(scopeText))];
    const others = reads.filter((read) => !lastSweeps.includes(read)).reverse();
    return [
      pairs([
        ['What was asked for', firstNames(scopes)],
        ['Sign-in', firstNames([...new Set([...lastSweeps, ...reads].map(signInText))])],
        ['Last comparison with the source', verifyText(stated)],
      ]),
      ...table(
        [
          ['Read', ''],
          ['Began', 'short'],
          ["Source's count before", 'number'],
          ['And after', 'number'],
          ['Rows read', 'number'],
          ['Reported from it', 'number'],
        ],
        [...lastSweeps, ...others].map((read) => [
          readText(read, entity),
          timeText(read.startedAt),
          ...[read.countBefore, read.countAfter].map((count) =>
            count === null ? 'None' : formatCount(count) + (read.countsParents ? ' parents' : ''),
          ),
          formatCount(read.rowsRead),
          formatCount(read.reportedRows),
        ]),
        INDEX_FILE,
      ),
      ...doubtsOf(lastSweeps).map(caution),
    ];
  });
  const lead = paragraph(
    "Each table shows the last full read before the close, and then the reads that reported rows came from. A row comes from the read that first brought it as it was reported. The source's counts were taken before and after a read, and are of all the rows asked for, of whatever period.",
  );
  return { id: 'reads', title: 'How the rows were read', blocks: [lead, ...blocks] };
}

function doubtsOf(sweeps: readonly ReadFacts[]): string[] {
  const isShort = ({ countsParents, countBefore, countAfter, rowsRead }: ReadFacts) =>
    !countsParents && rowsRead < Math.min(countBefore ?? Infinity, countAfter ?? 0);
  return [
    (sweeps.length === 0 || sweeps.some(({ countAfter }) => countAfter === null)) &&
      'The source gave no count for the last full read, so nothing in this pack shows that the read was complete.',
    sweeps.some(isShort) && 'The last full read brought fewer rows than the source counted.',
    sweeps.some(({ isOfSomeDays }) => isOfSomeDays) &&
      'This table is read a part at a time, by the day on which rows were made. The counts are of that part alone.',
  ].filter((doubt) => doubt !== false);
}

function readText(read: ReadFacts, { lastSweeps }: EntityIndex): string {
  const sweep = `${lastSweeps.includes(read) ? 'Last full read' : 'Full read'}${read.isOfSomeDays ? ' of some days' : ''}`;
  const kind = { sweep, incremental: 'Recent changes' }[read.kind] ?? 'Single rows';
  return read.company === null ? kind : `${kind}, company ${read.company}`;
}

function scopeText({ scope: { url, ...rest } }: ReadFacts): string {
  const limits = Object.entries(rest).flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return text === '{}' ? [] : `${name} \`${text}\``;
  });
  return `\`${url}\`${limits.length > 0 ? ` with ${limits.join(' and ')}` : ' with no filter'}`;
}

function signInText({ identity }: ReadFacts): string {
  if (identity === null) return 'Not recorded';
  const [way = '', ...account] = identity.split(', ');
  const words = SIGN_IN_WORDS[way] ?? 'OAuth 2';
  return account.length > 0 ? `${words}, as the ${account.join(', ')}` : words;
}

function verifyText({ lastVerify }: Stated): string {
  if (!lastVerify) return 'None is on record.';
  const { endedAt, verdict, copyRows, sampleRows, wrongRows, completeness } = lastVerify;
  const rows =
    sampleRows === null
      ? `all ${counted(copyRows, 'row')}`
      : `a sample of ${formatCount(sampleRows)} of ${counted(copyRows, 'row')}`;
  const finding = VERDICT_WORDS[verdict] ?? `found ${counted(wrongRows, 'wrong row')}`;
  const limit = completeness === 'proven' ? '' : ' Its own read was not proven complete.';
  return `On ${timeText(endedAt)}, Truecopy compared ${rows} of its copy with the source, cell by cell, and ${finding}. That covers every period.${limit}`;
}
