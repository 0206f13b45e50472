import {
  CreateSecretCommand,
  GetSecretValueCommand,
  InvalidRequestException,
  LimitExceededException,
  PutSecretValueCommand,
  ResourceNotFoundException,
  type SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { z } from 'zod';
import { MissingCredential, TruecopyError } from '../../core/base/errors.js';
import type { CredentialStore } from '../../core/base/ports.js';
import type { AwsNames } from '../contract/names.js';

/** One sign-in takes all its credentials from one read; the next sees a mended secret. */
const KEPT_MS = 1000;

const storedCredentials = z.record(z.string(), z.string());

function isAwaitingDeletion(error: unknown): boolean {
  return error instanceof InvalidRequestException && /delet/i.test(error.message);
}

async function readSecret(client: SecretsManagerClient, name: string): Promise<string | undefined> {
  try {
    return (await client.send(new GetSecretValueCommand({ SecretId: name }))).SecretString;
  } catch (error) {
    if (error instanceof ResourceNotFoundException || isAwaitingDeletion(error)) return undefined;
    throw error;
  }
}

export async function writeSecret(client: SecretsManagerClient, name: string, text: string) {
  try {
    await client.send(new PutSecretValueCommand({ SecretId: name, SecretString: text }));
  } catch (error) {
    if (!(error instanceof ResourceNotFoundException)) throw error;
    await client.send(new CreateSecretCommand({ Name: name, SecretString: text }));
  }
}

async function readCredentials(client: SecretsManagerClient, name: string) {
  const text = await readSecret(client, name);
  if (text === undefined) {
    throw new MissingCredential(
      `The secret ${name} does not exist yet. Right after the first deploy that is expected, since the schedule starts at once. Run "truecopy secrets" to store the source's credentials, and the next run will go ahead.`,
    );
  }
  try {
    return storedCredentials.parse(JSON.parse(text));
  } catch {
    // The parser's own message would quote the secret.
    throw new MissingCredential(
      `The secret ${name} is not a JSON object of strings. Run "truecopy secrets" to store it again.`,
    );
  }
}

export function secretCredentials(client: SecretsManagerClient, names: AwsNames): CredentialStore {
  let kept = { credentials: {} as Record<string, string>, untilMs: 0 };
  return {
    async get(name) {
      if (Date.now() >= kept.untilMs) {
        const credentials = await readCredentials(client, names.credentialsSecret);
        kept = { credentials, untilMs: Date.now() + KEPT_MS };
      }
      const value = kept.credentials[name];
      if (value) return value;
      throw new MissingCredential(
        `The secret ${names.credentialsSecret} has no ${name}. Run "truecopy secrets" to store it.`,
      );
    },
    tokens: secretTokens(client, names.tokensSecret),
  };
}

/** Never cached: another function may have rotated the token a moment ago. */
function secretTokens(client: SecretsManagerClient, name: string): CredentialStore['tokens'] {
  return {
    load: () => readSecret(client, name),
    async save(text) {
      // A secret holds 100 versions and sheds none younger than a day, so a repeat must not add one.
      if (text === (await readSecret(client, name))) return;
      try {
        await writeSecret(client, name, text);
      } catch (error) {
        if (!(error instanceof LimitExceededException)) throw error;
        throw new TruecopyError(
          'sign-in-failed',
          `Secrets Manager refused another version of ${name}: it keeps about 100 a day. Lengthen the life of the source's access tokens or schedule.every, then sign in again and run "truecopy secrets".`,
          { cause: error },
        );
      }
    },
  };
}
