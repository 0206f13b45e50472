import {
  DeleteSecretCommand,
  DescribeSecretCommand,
  ResourceNotFoundException,
  RestoreSecretCommand,
  SecretsManagerClient,
  TagResourceCommand,
} from '@aws-sdk/client-secrets-manager';
import type { CredentialName } from '../../core/base/ports.js';
import type { Settings } from '../../core/settings/settings.js';
import { writeSecret } from '../../lambdas/adapters/secrets.js';
import { awsNames } from '../../lambdas/contract/names.js';
import { requireAccount } from './account.js';

export const RECOVERY_DAYS = 7;

async function openSecrets(settings: Settings) {
  const client = new SecretsManagerClient({});
  await requireAccount(client);
  const { credentialsSecret, tokensSecret } = awsNames(settings.name);
  const withState = async (wanted: 'live' | 'deleted') => {
    const found: string[] = [];
    for (const SecretId of [credentialsSecret, tokensSecret]) {
      try {
        const { DeletedDate } = await client.send(new DescribeSecretCommand({ SecretId }));
        if ((DeletedDate ? 'deleted' : 'live') === wanted) found.push(SecretId);
      } catch (error) {
        if (!(error instanceof ResourceNotFoundException)) throw error;
      }
    }
    return found;
  };
  return { client, credentialsSecret, withState };
}

/** Resolves to where they went. It needs no deployment, so it can come before the first run. */
export async function storeCredentials(
  settings: Settings,
  credentials: Partial<Record<CredentialName, string>>,
): Promise<string> {
  const { client, credentialsSecret, withState } = await openSecrets(settings);
  // A secret that awaits deletion takes no writes, and a rotated token that cannot be saved is lost.
  for (const SecretId of await withState('deleted')) {
    await client.send(new RestoreSecretCommand({ SecretId }));
  }
  await writeSecret(client, credentialsSecret, JSON.stringify(credentials));
  const Tags = [{ Key: 'truecopy', Value: settings.name }];
  await client.send(new TagResourceCommand({ SecretId: credentialsSecret, Tags }));
  return `${credentialsSecret} in ${await client.config.region()}`;
}

/** Resolves to the names of the secrets that there were. */
export async function deleteCredentials(settings: Settings): Promise<string[]> {
  const { client, withState } = await openSecrets(settings);
  const live = await withState('live');
  for (const SecretId of live) {
    await client.send(new DeleteSecretCommand({ SecretId, RecoveryWindowInDays: RECOVERY_DAYS }));
  }
  return live;
}
