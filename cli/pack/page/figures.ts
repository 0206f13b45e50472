import { counted } from '../../../core/base/wording.js';
import type { EntityIndex, PackIndex } from '../../../core/periods/evidence/pack-index.js';
import { INDEX_FILE, packLayout } from '../../../core/periods/evidence/pack-layout.js';
import { formatCount } from '../../output/text.js';
import {
  amountText,
  type Block,
  byEntity,
  caution,
  dayInWords,
  groupText,
  type PageSection,
  pairs,
  paragraph,
  table,
  timeText,
} from './blocks.js';

const CHANGE_WORDS: Readonly<Record<string, string>> = {
  edit: 'edited',
  delete: 'deleted',
  insert: 'added',
  'move in': 'moved in',
  'move out': 'moved out',
};

/** As the source calls it, which is what an auditor sees there. */
const propertyOf = ({ columns }: EntityIndex, name: string) =>
  columns.find((column) => column.name === name)?.source.replace(/^[@/]/, '') ?? name;

const groupLabel = (entity: EntityIndex) =>
  entity.groupBy.map((name) => propertyOf(entity, name)).join(', ') || 'Group';

export function reportedSection(index: PackIndex): PageSection {
  const blocks = byEntity(index, (entity) => {
    const { view, close, stated, rows, amounts, totals } = entity;
    const date = propertyOf(entity, entity.date);
    const isTime = entity.columns.some(
      ({ name, type }) => name === entity.date && type === 'timestamp',
    );
    return [
      paragraph(
        `${stated.entity} was closed with ${counted(rows, 'row')} dated from ${dayInWords(close.firstDay)} to ${dayInWords(close.lastDay)} by the field ${date}. \`${packLayout.table(view, 'reported')}\` lists them.`,
      ),
      ...table(
        [
          [groupLabel(entity), ''],
          ['Rows', 'number'],
          ...amounts.map((name) => [propertyOf(entity, name), 'number'] as const),
        ],
        totals.map((total) => [
          groupText(total.group),
          formatCount(total.rows),
          ...total.amounts.map(amountText),
        ]),
        packLayout.table(view, 'totals'),
      ),
      pairs([
        [
          'Closed',
          `${timeText(close.closedAt)}, ${close.by ? `by ${close.by}` : 'with no record of who did it'}`,
        ],
        ['Reason given', close.reason],
        [
          'Exact bounds',
          isTime &&
            `From ${timeText(close.startsAt)} until just before ${timeText(close.endsAt)}. The business calendar is in ${stated.timeZone}.`,
        ],
        [
          'Closed under',
          stated.presentView !== view &&
            `The name ${view}. The copy has since been started again as ${stated.presentView}.`,
        ],
        [
          'Groups',
          !close.hasGroups &&
            entity.groupBy.length > 0 &&
            'The close sealed the row count and a control sum over all rows. The split into groups is worked out from the responses.',
        ],
      ]),
      ...(close.overruled.length > 0
        ? [caution(`The close was forced over these objections. ${close.overruled.join(' ')}`)]
        : []),
      ...lateSeal(entity),
    ];
  });
  return { id: 'reported', title: 'What was reported', blocks };
}

function lateSeal({ sealedLater, close }: EntityIndex): Block[] {
  const isCloseLate = sealedLater && sealedLater.record > close.record;
  if (!sealedLater || (!isCloseLate && sealedLater.responses === 0)) return [];
  const { record, at, responses, reportedRows } = sealedLater;
  const records = record > 2 ? `records 1 to ${record - 1}` : 'record 1';
  return [
    caution(
      `Sealed only later. An earlier release of Truecopy, which did not chain its records, wrote ${records} of the log${isCloseLate ? ', among them this close,' : ''} and stored ${counted(responses, 'response')} in this pack, behind ${counted(reportedRows, 'reported row')}. They were first sealed on ${timeText(at)}, by record ${record}${isCloseLate ? `, while the close is dated ${timeText(close.closedAt)}` : ', before the close'}. A change made to them before they were sealed would not show.`,
    ),
  ];
}

export function laterSection(index: PackIndex): PageSection {
  const blocks = byEntity(index, (entity) => {
    const { view, adjustments, deletes, approvals, archivedRows } = entity;
    const changes = adjustments.changes.map(
      ({ change, rows }) => `${formatCount(rows)} ${CHANGE_WORDS[change] ?? change}`,
    );
    const adjustmentsFile = packLayout.table(view, 'adjustments');
    const hasDeletes = deletes.beforeClose + deletes.afterClose > 0;
    return [
      paragraph(
        changes.length > 0
          ? `Since the close, the source has changed rows of this period: ${changes.join(', ')}. The reported figures stay as they were. \`${adjustmentsFile}\` lists each adjustment and the later period in which it is booked.`
          : 'No change at the source has adjusted this period since the close.',
      ),
      ...table(
        [
          [groupLabel(entity), ''],
          ['Field', ''],
          ['Net adjustment', 'number'],
          ['Gross, without signs', 'number'],
        ],
        adjustments.totals.map(({ group, amount, net, gross }) => [
          groupText(group),
          propertyOf(entity, amount),
          amountText(net),
          amountText(gross),
        ]),
        INDEX_FILE,
      ),
      paragraph(
        hasDeletes
          ? `Truecopy found ${counted(deletes.beforeClose, 'row')} of this period deleted before the close, and ${formatCount(deletes.afterClose)} after it. A row that left the filter counts as deleted. \`${packLayout.table(view, 'deletes')}\` lists them.`
          : 'Truecopy has seen no row of this period deleted, before the close or after it.',
      ),
      ...(archivedRows > 0
        ? [
            paragraph(
              `The source has archived ${counted(archivedRows, 'row')}, of whatever period. Such rows stay reported and make no adjustment, though the source no longer shows or counts them.`,
            ),
          ]
        : []),
      paragraph(
        approvals.length > 0
          ? 'A large delete, or the loss of a column, waits for a person to approve it. These approvals are on record, the latest first. Their rows may be of any period.'
          : 'No approval of a large delete, or of the loss of a column, is on record.',
      ),
      ...table(
        [
          ['When', 'short'],
          ['Approved', ''],
          ['By', ''],
          ['Reason given', ''],
        ],
        approvals
          .toReversed()
          .map(({ at, by, reason, rows, isKept, columns }) => [
            timeText(at),
            columns.length > 0
              ? `The loss of ${columns.join(', ')}`
              : `${isKept ? 'Archiving' : 'Deleting'} ${counted(rows, 'row')}`,
            by ?? 'Not recorded',
            reason ?? 'None',
          ]),
        INDEX_FILE,
      ),
    ];
  });
  return { id: 'later', title: 'Adjustments, deletes and approvals', blocks };
}
