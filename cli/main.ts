#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf, SettingsError, TruecopyError } from '../core/base/errors.js';
import { keepHeapSmall } from '../core/base/heap.js';
import { meaningOf } from '../core/base/problems.js';
import { EXIT_CODES } from './base/exit-codes.js';
import { printableLines } from './output/text.js';
import { createProgram } from './program.js';

// A reader such as `head` may leave early. The command still finishes and gives its own exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

// The AWS SDK warns that its later releases drop Node 20, but the one we use is pinned.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
keepHeapSmall();

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT_CODES.ok : EXIT_CODES.badUsage;
  } else {
    process.stderr.write(`${printableLines(messageOf(error))}\n`);
    if (process.env.TRUECOPY_DEBUG) console.error(error);
    process.exitCode = exitCodeOf(error);
  }
}

function exitCodeOf(error: unknown): number {
  if (error instanceof SettingsError) return EXIT_CODES.badUsage;
  const isHeld = error instanceof TruecopyError && meaningOf(error.code).verdict === 'skipped';
  return isHeld ? EXIT_CODES.skipped : EXIT_CODES.failed;
}
