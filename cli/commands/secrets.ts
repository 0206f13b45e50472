import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import type { Command } from 'commander';
import { SettingsError } from '../../core/base/errors.js';
import type { CredentialName } from '../../core/base/ports.js';
import { CREDENTIAL_VARIABLES } from '../../core/settings/secrets.js';
import type { Settings } from '../../core/settings/settings.js';
import { EXIT_CODES } from '../base/exit-codes.js';
import { confirm } from './shared/confirm.js';
import { awsOnlyOption } from './shared/options.js';
import { settingsOf } from './shared/settings.js';

export function addSecrets(program: Command): void {
  program
    .command('secrets')
    .summary("store the source's credentials in Secrets Manager")
    .description(
      'Stores what the sign-in needs in AWS Secrets Manager. It takes the same environment variables as a sync on this machine, and asks for those that are not set.',
    )
    .option('--delete', 'delete them instead')
    .option('-y, --yes', 'delete without asking')
    .addOption(awsOnlyOption())
    .addHelpText('after', '\nExamples:\n  truecopy secrets\n  truecopy secrets --delete')
    .action(async (options: { delete?: boolean; yes?: boolean }, command: Command) => {
      const settings = await settingsOf(command);
      await (options.delete ? remove(settings, options.yes) : store(settings));
    });
}

async function store(settings: Settings): Promise<void> {
  const { credentialsNeeded } = await import('../../core/source/http/credentials.js');
  const { environmentCredentials } = await import('../laptop/credentials.js');
  const needed = credentialsNeeded(settings.source);
  if (needed.length === 0) {
    process.stdout.write(`${settings.file} sets no source.auth, so there is nothing to store.\n`);
    return;
  }
  const credentials: Partial<Record<CredentialName, string>> = {};
  const environment = environmentCredentials('.', process.env);
  for (const name of needed) {
    credentials[name] = await environment.get(name).catch(() => askUnseen(name));
  }
  const missing = needed.filter((name) => !credentials[name]);
  if (missing.length > 0) {
    const variables = missing.map((name) => CREDENTIAL_VARIABLES[name]).join(' and ');
    throw new SettingsError(`Nothing was stored. Set ${variables} and run again.`);
  }
  const { storeCredentials } = await import('../aws/secrets.js');
  const place = await storeCredentials(settings, credentials);
  process.stdout.write(`Stored ${needed.join(', ')} in ${place}. The next run uses them.\n`);
}

async function remove(settings: Settings, isSure = false): Promise<void> {
  if (!isSure && !(await confirm(`Delete the credentials of ${settings.name}? Runs will fail.`))) {
    process.stderr.write('Nothing was deleted. Add --yes to delete without the question.\n');
    process.exitCode = EXIT_CODES.refused;
    return;
  }
  const { deleteCredentials, RECOVERY_DAYS } = await import('../aws/secrets.js');
  const deleted = await deleteCredentials(settings);
  process.stdout.write(
    deleted.length > 0
      ? `Deleted ${deleted.join(' and ')}. AWS can restore a secret for ${RECOVERY_DAYS} days.\n`
      : `No credentials are stored for ${settings.name}.\n`,
  );
}

/** Echoes nothing. With no terminal there is nobody to ask. */
async function askUnseen(name: CredentialName): Promise<string> {
  if (!process.stdin.isTTY) return '';
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  // In raw mode Ctrl-C is only a key, which would skip to the next question.
  lines.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  process.stderr.write(`${name} (not shown): `);
  try {
    for await (const line of lines) return line;
    return '';
  } finally {
    lines.close();
    process.stderr.write('\n');
  }
}
