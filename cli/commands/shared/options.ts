import { InvalidArgumentError, Option } from 'commander';
import { MAX_REASON_LENGTH } from '../../../core/base/task.js';

export const awsOption = () =>
  new Option('--aws', 'use the deployed stack instead of this machine');
export const jsonOption = () => new Option('--json', 'print the result as JSON');
export const retrySignInOption = () =>
  new Option('--retry-sign-in', 'try credentials that the source has refused once more');

export const reasonOption = () =>
  new Option('--reason <text>', 'why; it is recorded for good, with who you are').argParser(
    (text) => {
      const reason = text.trim();
      if (reason === '') throw new InvalidArgumentError('It is empty.');
      if (/^--[a-z-]+$/.test(reason))
        throw new InvalidArgumentError('That is an option. Write the reason after --reason.');
      if (reason.length <= MAX_REASON_LENGTH) return reason;
      throw new InvalidArgumentError(`Write at most ${MAX_REASON_LENGTH} characters.`);
    },
  );

/** Repeatable, and takes a list with commas. */
export const entityOption = () =>
  new Option('-e, --entity <name>', 'only this entity; repeat it for several').argParser(addNames);

export function addNames(text: string, earlier: string[] = []): string[] {
  const names = text
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('Name at least one.');
  return [...earlier, ...names];
}

/** For a command that works only on AWS, where `--aws` is allowed and says nothing new. */
export const awsOnlyOption = () => new Option('--aws').default(true).hideHelp();

/** A fiscal year and its close. */
const MAX_DAYS = 400;

export const daysOption = () =>
  new Option('--days <count>', 'how many days to look at, up to the last run')
    .default(30)
    .argParser((text) => {
      const days = Number(text);
      if (Number.isInteger(days) && days >= 1 && days <= MAX_DAYS) return days;
      throw new InvalidArgumentError(`Give a whole number from 1 to ${MAX_DAYS}.`);
    });
