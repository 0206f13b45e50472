import { relative } from 'node:path';
import type { Command } from 'commander';
import { EXIT_CODES } from '../base/exit-codes.js';

/** The suggested commands must work where `truecopy` is not on the PATH. */
function commandAsTyped(): string[] {
  if (process.env.npm_command === 'exec') return ['npx', 'truecopy'];
  const script = process.argv[1] ?? '';
  if (!script.endsWith('.js')) return ['truecopy'];
  const fromHere = relative('.', script);
  return ['node', fromHere.startsWith('..') ? script : fromHere];
}

export function addDemo(program: Command): void {
  program
    .command('demo')
    .summary('see it work on a bundled ERP that misbehaves')
    .description(
      'Copies a bundled fake ERP that misbehaves, beside two ordinary extractors, and checks each copy against the right answer. It needs no account and no network, and leaves a copy to query.',
    )
    .option('--out <folder>', 'a new folder for the copy; numbered if taken', 'truecopy-demo')
    .action(async ({ out }: { out: string }) => {
      const { tellStory } = await import('../../eval/demo/story.js');
      const isExact = await tellStory({
        out,
        command: commandAsTyped(),
        print: (text) => process.stdout.write(text),
        showStatus(text) {
          if (!process.stderr.isTTY) return;
          process.stderr.cursorTo(0);
          process.stderr.clearLine(0);
          process.stderr.write(text);
        },
      });
      if (!isExact) process.exitCode = EXIT_CODES.failed;
    });
}
