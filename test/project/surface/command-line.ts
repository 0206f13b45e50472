import type { Command } from 'commander';
import { EXIT_CODES } from '../../../cli/base/exit-codes.js';
import { createProgram } from '../../../cli/program.js';
import { CREDENTIAL_VARIABLES } from '../../../core/settings/secrets.js';

/** The commands with their arguments and flags, the exit codes, and the credentials' variables. */
export function commandLineNames(): string[] {
  return [
    ...namesOfCommand(createProgram(), 'command truecopy'),
    ...Object.entries(EXIT_CODES).map(([meaning, code]) => `exit-code ${code} ${meaning}`),
    ...Object.values(CREDENTIAL_VARIABLES).map((variable) => `variable ${variable}`),
  ];
}

function namesOfCommand(command: Command, path: string): string[] {
  const flags = command.options.flatMap(({ short, long, argChoices = [] }) => [
    long,
    ...(short ? [`${long} (${short})`] : []),
    ...argChoices.map((choice) => `${long} = ${choice}`),
  ]);
  const operands = command.registeredArguments.map((operand) => `<${operand.name()}>`);
  return [
    path,
    ...[...operands, ...flags].map((name) => `${path} ${name}`),
    ...command.commands.flatMap((each) => namesOfCommand(each, `${path} ${each.name()}`)),
  ];
}
