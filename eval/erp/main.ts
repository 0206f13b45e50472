import { Command } from 'commander';
import { stringify } from 'yaml';
import { messageOf, SettingsError } from '../../core/base/errors.js';
import { PLANT_DAYS } from '../plant/simulate.js';
import { loadMess, messOption, reportBadUsage, seedOption, wholeNumberOption } from '../script.js';
import { DEFAULT_REPLAY, replayingErp } from './replay.js';
import { erpSettings } from './settings.js';
import { DEMO_CLIENT } from './sign-in.js';
import { serveErp } from './transports.js';

interface Options {
  readonly port: number;
  readonly seed: number;
  readonly day: number;
  readonly speed: number;
  readonly mess?: string;
}

async function serve({ port, seed, day, speed, mess }: Options): Promise<void> {
  const erp = replayingErp({ seed, day, speed, startedAtMs: Date.now() }, await loadMess(mess));
  const { origin } = await serveErp(erp, { port }).catch((cause) => {
    const message = `Could not listen on port ${port} (${messageOf(cause)}). Pick one with --port.`;
    throw new SettingsError(message, { cause });
  });
  console.log(`# The fake ERP is at ${origin}/odata, replaying from day ${day} of ${PLANT_DAYS}.
# Ctrl-C stops it. To copy it, save this text as truecopy.yaml and run:
#   TRUECOPY_CLIENT_ID=${DEMO_CLIENT.id} TRUECOPY_CLIENT_SECRET=${DEMO_CLIENT.secret} truecopy sync
${stringify(erpSettings(origin))}`);
}

const { day, speed } = DEFAULT_REPLAY;

await new Command('npm run erp --')
  .description('Serves a simulated plant as an OData v4 ERP that misbehaves, on 127.0.0.1.')
  .addOption(wholeNumberOption('--port <n>', '0 takes any free port', 0, 65_535).default(8642))
  .addOption(wholeNumberOption('--day <n>', 'the day to start from', 0, PLANT_DAYS).default(day))
  .addOption(wholeNumberOption('--speed <n>', 'plant seconds a second', 0, 1e6).default(speed))
  .addOption(seedOption())
  .addOption(messOption())
  .action(serve)
  .parseAsync()
  .catch(reportBadUsage);
