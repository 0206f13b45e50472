import type { Command } from 'commander';
import { awsOnlyOption, jsonOption } from './shared/options.js';
import { runEntities } from './shared/run-entities.js';
import { settingsOf } from './shared/settings.js';

export function addResume(program: Command): void {
  program
    .command('resume')
    .summary('restart the schedule on AWS, with a sweep')
    .description(
      'Restarts the schedule on AWS and sweeps every entity, since anything may have happened to the source meanwhile.',
    )
    .addOption(jsonOption())
    .addOption(awsOnlyOption())
    .action(async (_options, command: Command) => {
      const settings = await settingsOf(command);
      const { setScheduleState } = await import('../aws/schedule.js');
      const state = (await setScheduleState(settings, 'ENABLED')) ? 'now' : 'already';
      process.stderr.write(`The schedule of ${settings.name} is ${state} on.\n`);
      await runEntities(command, 'sweep');
    });
}
