import type { Command } from 'commander';
import { awsOption, entityOption, jsonOption } from './shared/options.js';
import { runEntities } from './shared/run-entities.js';

export function addRebuild(program: Command): void {
  program
    .command('rebuild')
    .summary('remake the tables from the stored responses')
    .description(
      'Remakes the tables from the stored responses, without the source. Each view moves to its new table once that is whole. A damaged copy.duckdb is set aside first.',
    )
    .addOption(entityOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Examples:
  truecopy rebuild
  truecopy rebuild --entity Orders`,
    )
    .action((_options, command: Command) => runEntities(command, 'rebuild'));
}
