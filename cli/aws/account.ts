import { messageOf, SettingsError } from '../../core/base/errors.js';

interface Client {
  readonly config: { region(): Promise<string>; credentials(): Promise<unknown> };
}

/** The SDK's own messages for a missing region or missing credentials do not say what to do. */
export async function requireAccount({ config }: Client): Promise<void> {
  await config.region().catch((cause) => {
    throw new SettingsError('No AWS region is set. Set AWS_REGION, or AWS_PROFILE.', { cause });
  });
  await config.credentials().catch((cause) => {
    const fix = 'Sign in as you do for `cdk deploy`, with `aws sso login` or AWS_PROFILE.';
    throw new SettingsError(`Found no AWS credentials (${messageOf(cause)}). ${fix}`, { cause });
  });
}
