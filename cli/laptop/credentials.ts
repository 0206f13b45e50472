import { join } from 'node:path';
import { MissingCredential } from '../../core/base/errors.js';
import type { CredentialStore } from '../../core/base/ports.js';
import { CREDENTIAL_VARIABLES } from '../../core/settings/secrets.js';
import { readIfPresent, writeAtomically } from './files.js';

export type Environment = Readonly<Record<string, string | undefined>>;

const TOKENS_FILE = 'tokens';

export function environmentCredentials(folder: string, env: Environment): CredentialStore {
  const tokensFile = join(folder, TOKENS_FILE);
  return {
    async get(name) {
      const variable = CREDENTIAL_VARIABLES[name];
      // A file of variables saved on Windows leaves a carriage return on each value.
      const value = env[variable]?.replace(/[\r\n]+$/, '');
      if (value) return value;
      throw new MissingCredential(
        `The sign-in needs ${variable}, which is not set. Set it in the environment and run again.`,
      );
    },
    tokens: {
      load: async () => (await readIfPresent(tokensFile))?.toString(),
      async save(text) {
        await writeAtomically(folder, tokensFile, text);
      },
    },
  };
}
