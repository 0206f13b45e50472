import { Command } from 'commander';
import { stringify } from 'yaml';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { serveErp } from '../erp/transports.js';
import { reportBadUsage, wholeNumberOption } from '../script.js';
import { FakeCrm, FULL_SIZE } from './crm.js';
import { copyExactly } from './exact.js';
import { report } from './findings.js';
import { simulateNights } from './nights.js';
import type { TableName } from './rows.js';
import { crmSettings } from './settings.js';
import { withSizes } from './sizes.js';

interface ServeOptions extends Record<TableName, number> {
  readonly port: number;
  readonly limit: number;
  readonly recycleBin?: boolean;
}

async function serve({ port, limit, recycleBin = false, ...sizes }: ServeOptions): Promise<void> {
  const crm = new FakeCrm({
    ...sizes,
    clock: { nowMs: Date.now },
    grows: true,
    requestsPerMinute: limit,
    hasRecycleBin: recycleBin,
  });
  const { origin } = await serveErp(crm.serve, { port }).catch((cause) => {
    const message = `Could not listen on port ${port} (${messageOf(cause)}). Pick one with --port.`;
    throw new SettingsError(message, { cause });
  });
  console.log(`# The fake CRM is at ${origin}/api. Ctrl-C stops it.
# To copy it, save this text as truecopy.yaml and run: truecopy sync
${stringify(crmSettings(crm, origin))}`);
}

const program = new Command('npm run crm --').description(
  "A payments company's CRM: no stamps, no visible deletes, and a limit on requests.",
);

withSizes(program.command('serve', { isDefault: true }), FULL_SIZE)
  .description('Serves it on 127.0.0.1, and prints settings that copy it.')
  .addOption(wholeNumberOption('--port <n>', '0 takes any free port', 0, 65_535).default(8643))
  .addOption(wholeNumberOption('--limit <n>', 'requests a minute', 1, 1e6).default(200))
  .option('--recycle-bin', 'list deleted rows')
  .action(serve);

withSizes(program.command('nights'), FULL_SIZE)
  .description('Simulates a first load, a usual night and a bad one, as on AWS.')
  .action((sizes) => report(simulateNights(sizes)));

withSizes(program.command('exact'), { accounts: 0, contacts: 1_800_000, activities: 4_000_000 })
  .description('Copies it to DuckDB with nothing stood in, and compares every cell.')
  .action((sizes) => report(copyExactly(sizes)));

await program.parseAsync().catch(reportBadUsage);
