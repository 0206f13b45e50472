import { formatCount } from '../../cli/output/text.js';
import { counted } from '../../core/base/wording.js';
import type { Evaluation } from '../evaluate.js';
import { EXTRACTORS } from '../trial.js';
import { EXTRACTOR_NAMES, wrongPercent, wrongText } from './tables.js';

type Bar = Evaluation['headline'][number];

const WIDTH = 880;
const TOP = 84;
const ROW_HEIGHT = 22;
const GROUP_HEIGHT = 100;
const LABELS_RIGHT = 140;
const COLOURS = { naive: '#c8452d', sweeping: '#d99a1c', truecopy: '#1a7f5a' };
const INK = '#1f2328';
const FAINT = '#59636e';

function text(x: number, y: number, words: string, style: string): string {
  return `<text x="${x.toFixed(1)}" y="${y}" ${style}>${words.replaceAll('<', '&lt;')}</text>`;
}

function barOf(bar: Bar, y: number, panel: { left: number; length: number; label: string }) {
  const { left, length, label } = panel;
  const colour = COLOURS[bar.extractor];
  const weight = bar.extractor === 'truecopy' ? `font-weight="bold" fill="${colour}"` : '';
  return [
    `<rect x="${left - 1}" y="${y - 15}" width="1" height="${ROW_HEIGHT}" fill="${FAINT}"/>`,
    `<rect x="${left}" y="${y - 12}" width="${length.toFixed(1)}" height="16" fill="${colour}"/>`,
    text(left + length + 6, y, label, weight),
  ];
}

/** Two panels of bars: what is wrong at the end, and what was deleted in error on the way. */
export function chartSvg({ headline, seed, days }: Evaluation): string {
  const erps = [...new Set(headline.map(({ erp }) => erp))];
  const height = TOP + erps.length * GROUP_HEIGHT;
  const mostLost = Math.max(1, ...headline.map(({ liveButDeleted }) => liveButDeleted));
  const [wrongLeft, lostLeft] = [LABELS_RIGHT + 10, 620];
  const title = `Three extractors copy the same simulated ERP for ${counted(days, 'day')} (seed ${seed})`;
  const marks = headline.flatMap((bar) => {
    const groupY = TOP + erps.indexOf(bar.erp) * GROUP_HEIGHT;
    const y = groupY + (1 + EXTRACTORS.indexOf(bar.extractor)) * ROW_HEIGHT;
    const wrongLength = 4 * Math.min(100, wrongPercent(bar));
    const lostLength = (190 * bar.liveButDeleted) / mostLost;
    return [
      text(LABELS_RIGHT, y, EXTRACTOR_NAMES[bar.extractor], 'text-anchor="end"'),
      ...barOf(bar, y, { left: wrongLeft, length: wrongLength, label: wrongText(bar) }),
      ...barOf(bar, y, {
        left: lostLeft,
        length: lostLength,
        label: formatCount(bar.liveButDeleted),
      }),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="${INK}">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    text(20, 30, title, 'font-size="17" font-weight="bold"'),
    text(wrongLeft, 60, 'Rows wrong at the end', `fill="${FAINT}"`),
    text(lostLeft, 60, 'Live rows deleted on the way', `fill="${FAINT}"`),
    ...erps.map((erp, at) =>
      text(20, TOP + at * GROUP_HEIGHT, `ERP: ${erp}`, 'font-weight="bold"'),
    ),
    ...marks,
    '</svg>\n',
  ].join('\n');
}
