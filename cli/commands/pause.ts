import type { Command } from 'commander';
import { awsOnlyOption } from './shared/options.js';
import { settingsOf } from './shared/settings.js';

export function addPause(program: Command): void {
  program
    .command('pause')
    .summary('stop the schedule on AWS')
    .description(
      'Stops the schedule on AWS, as for an upgrade of the source. A run under way finishes, and the tables stay readable.',
    )
    .addOption(awsOnlyOption())
    .action(async (_options, command: Command) => {
      const settings = await settingsOf(command);
      const { setScheduleState } = await import('../aws/schedule.js');
      const state = (await setScheduleState(settings, 'DISABLED')) ? 'now' : 'already';
      process.stdout.write(
        `${settings.name} is ${state} paused. Run \`truecopy resume\` to start it again.\n`,
      );
    });
}
