import type { Command } from 'commander';
import { awsOption, entityOption, jsonOption, reasonOption } from '../shared/options.js';
import { withBackend } from '../shared/with-backend.js';
import type { CloseOptions } from './close.js';

export function addClose(program: Command): void {
  program
    .command('close')
    .summary('lock a reporting period')
    .description(
      'Locks the rows of a period as they are now, in each entity that has `periods`. Later changes show as adjustments in the next open period. A close cannot be undone.',
    )
    .argument('<period>', 'a month such as 2026-02, or a name under calendar.periods')
    .option('--dry-run', 'show what would be locked, and change nothing')
    .option('--force', 'close it although the copy is stale or degraded, or edits may still arrive')
    .addOption(reasonOption())
    .addOption(entityOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Example:
  truecopy sync --sweep && truecopy close 2026-02 --dry-run
  truecopy close 2026-02 --reason "Signed off by the controller"
  truecopy query "select * from invoices_periods"`,
    )
    .action((period: string, _options, command: Command) =>
      withBackend(command, async (context) => {
        const { close } = await import('./close.js');
        await close(period, command.optsWithGlobals<CloseOptions>(), context);
      }),
    );
}
