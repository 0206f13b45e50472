import type { Command } from 'commander';
import { counted } from '../../core/base/wording.js';
import type { Refusal } from '../../core/monitor/health/approve.js';
import { EXIT_CODES } from '../base/exit-codes.js';
import { formatCount, formatJson, formatTable, printable } from '../output/text.js';
import { confirm } from './shared/confirm.js';
import { awsOption, jsonOption } from './shared/options.js';
import { withBackend } from './shared/with-backend.js';

interface ApproveOptions {
  readonly yes?: boolean;
  readonly json?: boolean;
  readonly aws?: boolean;
}

const MAX_KEYS_SHOWN = 20;

export function addApprove(program: Command): void {
  program
    .command('approve')
    .summary('show refused deletes and lost columns, and allow them')
    .description(
      'Shows the deletes that a sweep refused as too many, and allows them. The next sweep still asks the source for each key before it deletes the row. It also shows the columns whose values the source has stopped sending, and lets the copy follow.',
    )
    .argument('<entity>', 'as named in the settings')
    .option('-y, --yes', 'allow them without asking')
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Example:
  truecopy approve Orders && truecopy sync --sweep --entity Orders`,
    )
    .action(approve);
}

function approve(name: string, options: ApproveOptions, command: Command): Promise<void> {
  return withBackend(command, async ({ settings, backend }) => {
    const { findEntity } = await import('../../core/settings/parse.js');
    const { approveRefusals, openRefusals } = await import('../../core/monitor/health/approve.js');
    const entity = findEntity(settings, name);
    // No lock is held while the question waits, so a forgotten prompt stops no run.
    const refusals = await openRefusals(entity, await backend.ports({ onlyLooks: true }));
    const count = refusals.reduce((total, refusal) => total + refusal.count, 0);
    const columns = new Set(refusals.flatMap((refusal) => refusal.columns ?? []));
    const losses = [
      count > 0 && counted(count, 'delete'),
      columns.size > 0 && `the loss of ${counted(columns.size, 'column')}`,
    ];
    const deletes = `${losses.filter(Boolean).join(' and ')} in ${printable(entity.name)}`;
    const forPeople = options.json ? process.stderr : process.stdout;
    forPeople.write(refusals.map(formatRefusal).join(''));

    const isApproved = refusals.length > 0 && (options.yes || (await confirm(`Allow ${deletes}?`)));
    if (isApproved) {
      await approveRefusals(entity, await backend.ports(), refusals);
      const sweep = `truecopy sync --sweep --entity ${entity.view}${options.aws ? ' --aws' : ''}`;
      forPeople.write(`Allowed ${deletes}. To apply them now, run \`${sweep}\`.\n`);
    } else if (refusals.length > 0) {
      process.stderr.write('Nothing was allowed. Add --yes to allow them without the question.\n');
      process.exitCode = EXIT_CODES.refused;
    } else {
      forPeople.write(`${printable(entity.name)} has no refused deletes.\n`);
    }
    if (options.json) {
      process.stdout.write(formatJson({ entity: entity.name, approved: isApproved, refusals }));
    }
  });
}

function formatRefusal(refusal: Refusal): string {
  const { company, count, reason, list, keyColumns, keys, columns } = refusal;
  const shown = keys.slice(0, MAX_KEYS_SHOWN).map((key) => key.map((part) => part ?? 'NULL'));
  const whose = company === undefined ? '' : ` of company ${printable(company)}`;
  if (columns) {
    return `The source no longer sends values for ${printable(columns.join(', '))}${whose}. Once that is allowed, the copy lets go of those it has kept, and a property that is gone leaves the views. Raw keeps them.\n`;
  }
  const rest = count > shown.length ? `... and ${formatCount(count - shown.length)} more. ` : '';
  const why = reason ? `${printable(reason)}\n` : '';
  return `${why}The sweep lacked ${counted(count, 'row')}${whose}:\n${formatTable(keyColumns, shown)}${rest}The whole list is at ${printable(list)}\n`;
}
