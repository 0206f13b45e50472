import { type Command, InvalidArgumentError } from 'commander';
import { EXIT_CODES } from '../../base/exit-codes.js';
import { formatJson } from '../../output/text.js';
import { awsOption, entityOption, jsonOption } from '../shared/options.js';
import { withBackend } from '../shared/with-backend.js';

interface IntegrityOptions {
  readonly head?: string[];
  readonly entity?: string[];
  readonly json?: boolean;
  readonly aws?: boolean;
}

const EXIT_CODE_OF = {
  intact: EXIT_CODES.ok,
  inconclusive: EXIT_CODES.degraded,
  damaged: EXIT_CODES.failed,
};

export function addIntegrity(program: Command): void {
  program
    .command('integrity')
    .summary('check every stored byte, and the views against raw')
    .description(
      'Checks every stored object against its hash, and compares the views cell by cell with what raw gives. It needs no source and changes nothing. Only a head that was kept elsewhere shows that the whole commit log was not rewritten.',
    )
    .option('--head <hash>', 'a head that was kept elsewhere; repeat it for several', addHeads)
    .addOption(entityOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
Examples:
  truecopy integrity
  truecopy integrity --entity Invoices --head "$(cat november.head)"`,
    )
    .action(checkCopy);
}

function addHeads(text: string, earlier: string[] = []): string[] {
  const heads = text
    .toLowerCase()
    .split(/[\s,;]+/)
    .filter(Boolean);
  if (heads.length > 0 && heads.every((head) => /^[0-9a-f]{64}$/.test(head)))
    return [...earlier, ...heads];
  throw new InvalidArgumentError('A head is 64 hexadecimal digits, as `truecopy close` prints it.');
}

function checkCopy(options: IntegrityOptions, command: Command): Promise<void> {
  return withBackend(command, async ({ settings, backend, terminal }) => {
    const { integrity } = await import('../../operations/integrity.js');
    const { formatIntegrity } = await import('./lines.js');
    const { aws, entity: entities, head: heads } = options;
    const result = await integrity(settings, backend, { aws, entities, heads, log: terminal.log });
    terminal.clearProgress();
    process.stdout.write(options.json ? formatJson(result) : formatIntegrity(result));
    process.exitCode = EXIT_CODE_OF[result.verdict];
  });
}
