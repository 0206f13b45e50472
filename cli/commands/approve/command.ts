import type { Command } from 'commander';
import { addNames, awsOption, jsonOption, reasonOption } from '../shared/options.js';
import { withBackend } from '../shared/with-backend.js';
import type { ApproveOptions } from './approve.js';

export function addApprove(program: Command): void {
  program
    .command('approve')
    .summary('show refused deletes and lost columns, and allow them')
    .description(
      "Shows the deletes that a sweep refused as too many, with totals by month and company and sample rows, and allows them. It offers the refused deletes of those rows' children too. The next sweep still asks the source for each key before it deletes the row. It also shows the columns whose values the source has stopped sending, and lets the copy follow.",
    )
    .argument('<entity...>', 'one or more, as named in the settings', addNames)
    .option('--keep', 'keep the rows as archived, instead of deleting them')
    .option('-y, --yes', 'allow those of the named entities without asking')
    .addOption(reasonOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Examples:
  truecopy approve Orders && truecopy sync --sweep
  truecopy approve Orders --keep
  truecopy approve Orders Order_Details --yes --reason "Test orders, ticket 4711"`,
    )
    .action((names: string[], _options, command: Command) =>
      withBackend(command, async (context) => {
        const { approve } = await import('./approve.js');
        await approve(names, command.optsWithGlobals<ApproveOptions>(), context);
      }),
    );
}
