import type { Command } from 'commander';
import { counted } from '../../../core/base/wording.js';
import { asLines, formatJson } from '../../output/text.js';
import { awsOption, entityOption, jsonOption } from '../shared/options.js';
import { withBackend } from '../shared/with-backend.js';
import type { EvidenceOptions } from './options.js';

export function addEvidence(program: Command): void {
  program
    .command('evidence')
    .summary("write a closed period's evidence pack for an auditor")
    .description(
      "Writes a folder with the reported rows of a closed period, their totals, the source's responses that they came from, and a page to print. `truecopy integrity FOLDER` checks it on any machine. Nothing in the copy changes.",
    )
    .argument('<period>', 'a closed month such as 2026-02, or a name under calendar.periods')
    .requiredOption('-o, --out <folder>', 'a folder that is new or empty')
    .option('--sign <keyfile>', 'sign the pack with this private key in PEM')
    .option(
      '--with-excluded',
      'allow responses that hold values which the settings leave out today',
    )
    .addOption(entityOption())
    .addOption(jsonOption())
    .addOption(awsOption())
    .addHelpText(
      'after',
      `
The passphrase of an encrypted key is read from TRUECOPY_SIGNING_PASSPHRASE.

Examples:
  truecopy evidence 2026-02 --out evidence-2026-02
  truecopy evidence 2026-02 --out evidence-2026-02 --entity Invoices --sign finance.key`,
    )
    .action(evidenceCommand);
}

function evidenceCommand(period: string, options: EvidenceOptions, command: Command) {
  return withBackend(command, async (context) => {
    const { writeEvidence } = await import('./evidence.js');
    const { formatPackTotals } = await import('../../pack/lines.js');
    const written = await writeEvidence(period, options, context);
    context.terminal.clearProgress();
    if (options.json) return void process.stdout.write(formatJson(written));
    const { entities, fingerprint } = written;
    const rows = entities.reduce((sum, entity) => sum + entity.rows, 0);
    process.stderr.write(asLines(written.notices));
    process.stdout.write(
      formatPackTotals(entities) +
        asLines([
          ...entities.map(({ view, head }) => `${view}: its head is ${head}.`),
          ...(fingerprint ? [`Signed by the key with the fingerprint ${fingerprint}.`] : []),
          `Wrote and checked the pack of ${written.period}, with ${counted(rows, 'reported row')}. Read ${written.page} before you hand it over.`,
        ]),
    );
  });
}
