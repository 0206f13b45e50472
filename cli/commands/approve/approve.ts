import { counted, optionsForCopy, shellWord } from '../../../core/base/wording.js';
import { approveRefusals } from '../../../core/monitor/health/approve.js';
import type { CopyReader } from '../../../core/monitor/health/leaving/by-keys.js';
import { type Review, reviewRefusals } from '../../../core/monitor/health/leaving/review.js';
import { orderSummaryOf, whoAndWhy } from '../../../core/monitor/health/orders.js';
import { findEntities } from '../../../core/settings/parse.js';
import { EXIT_CODES } from '../../base/exit-codes.js';
import { sqlTargetOf } from '../../operations/served-rows.js';
import { formatJson, printable } from '../../output/text.js';
import { type Confirm, withQuestions } from '../shared/confirm.js';
import type { CommandContext } from '../shared/with-backend.js';
import { formatReview } from './lines.js';

export interface ApproveOptions {
  readonly config: string;
  readonly yes?: boolean;
  readonly keep?: boolean;
  readonly reason?: string;
  readonly json?: boolean;
  readonly aws?: boolean;
}

export async function approve(
  names: readonly string[],
  options: ApproveOptions,
  context: CommandContext,
): Promise<void> {
  const { settings, backend, terminal } = context;
  const named = findEntities(settings, names);
  // No lock is held while a question waits, so a forgotten prompt stops no run.
  const ports = await backend.ports({ onlyLooks: true });
  const { keep = false } = options;
  const waiting = await reviewRefusals(named, settings, ports, readerOf(context, options));
  // Whoever asks to keep rows has not agreed to lose a column.
  const reviews = waiting.map((review) => ({
    ...review,
    refusals: review.refusals.filter(({ columns }) => !(keep && columns)),
  }));
  terminal.clearProgress();
  const forPeople = options.json ? process.stderr : process.stdout;
  const show = (review: Review) => void forPeople.write(formatReview(review, keep));
  const isWaiting = reviews.some(({ refusals }) => refusals.length > 0);
  // Asked first, so that no answer is given in vain.
  const order = isWaiting ? { by: await backend.identity(), reason: options.reason } : undefined;
  const allowed =
    options.yes || !isWaiting
      ? await decide(reviews, show, async ({ offeredWith }) => offeredWith === undefined)
      : await withQuestions((ask) =>
          decide(reviews, show, (review) => askAbout(review, keep, ask)),
        );

  const forCopy = optionsForCopy(options.config, options.aws);
  if (order && allowed.length > 0) {
    for (const review of allowed) {
      await approveRefusals(review.entity, await backend.ports(), review.refusals, {
        ...order,
        keep,
      });
      forPeople.write(`Allowed ${lossesIn(review, keep)}.\n`);
    }
    forPeople.write(`It is recorded as approved ${printable(whoAndWhy(order))}.\n`);
    const entities = allowed.map(({ entity }) => entity.view).join(',');
    forPeople.write(
      `To apply them now, run \`truecopy sync --sweep --entity ${entities}${forCopy}\`.\n`,
    );
  }
  const left = reviews.filter((each) => each.refusals.length > 0 && !allowed.includes(each));
  if (left.some(({ offeredWith }) => offeredWith === undefined)) {
    process.exitCode = EXIT_CODES.refused;
  }
  if (left.length > 0 && allowed.length === 0) {
    process.stderr.write('Nothing was allowed. Add --yes to allow them without the question.\n');
  } else {
    for (const review of left) {
      const command = `truecopy approve ${shellWord(review.entity.name)}${keep ? ' --keep' : ''}${forCopy}`;
      process.stderr.write(
        `Still waiting: ${lossesIn(review, keep)}. To decide, run \`${printable(command)}\`.\n`,
      );
    }
  }
  if (options.json) {
    const [first, ...others] = reviews.map((review) => ({
      entity: review.entity.name,
      approved: allowed.includes(review),
      ...(keep && { isKept: allowed.includes(review) }),
      offeredWith: review.offeredWith,
      refusals: review.refusals,
    }));
    const ordered = orderSummaryOf(allowed.length > 0 && order ? order : {});
    process.stdout.write(formatJson({ ...first, others, ...ordered }));
  }
}

/** Each is shown before it is decided. A child is offered only once its parent is allowed. */
async function decide(
  reviews: readonly Review[],
  show: (review: Review) => void,
  isAllowed: (review: Review) => Promise<boolean>,
): Promise<Review[]> {
  const allowed: Review[] = [];
  for (const review of reviews) {
    const { offeredWith, refusals } = review;
    if (offeredWith && !allowed.some(({ entity }) => entity.name === offeredWith)) continue;
    show(review);
    if (refusals.length > 0 && (await isAllowed(review))) allowed.push(review);
  }
  return allowed;
}

function askAbout(review: Review, keep: boolean, ask: Confirm): Promise<boolean> {
  return ask(`${review.offeredWith ? 'Also allow' : 'Allow'} ${lossesIn(review, keep)}?`);
}

function lossesIn({ entity, refusals }: Review, keep: boolean): string {
  const count = refusals.reduce((total, refusal) => total + refusal.count, 0);
  const columns = new Set(refusals.flatMap((refusal) => refusal.columns ?? []));
  const losses = [
    count > 0 && (keep ? `the archiving of ${counted(count, 'row')}` : counted(count, 'delete')),
    columns.size > 0 && `the loss of ${counted(columns.size, 'column')}`,
  ];
  return `${losses.filter(Boolean).join(' and ')} in ${printable(entity.name)}`;
}

function readerOf({ settings, backend }: CommandContext, { aws }: ApproveOptions): CopyReader {
  return {
    target: sqlTargetOf(settings, aws),
    async query(sql) {
      const { columns, rows } = await backend.query(sql);
      return rows.map((row) =>
        Object.fromEntries(columns.map((name, at) => [name, row[at]?.toString() ?? null])),
      );
    },
  };
}
