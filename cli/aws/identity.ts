import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { messageOf, TruecopyError } from '../../core/base/errors.js';

/** The caller's ARN. Asking needs no permission. */
export async function awsIdentity(): Promise<string> {
  const sts = new STSClient({});
  try {
    const { Arn } = await sts.send(new GetCallerIdentityCommand({}));
    if (!Arn) throw new Error('Its answer names nobody.');
    return Arn;
  } catch (cause) {
    const message = `Nothing was changed, since AWS STS did not say who you are, and that goes on record. ${messageOf(cause)}`;
    throw new TruecopyError('run-failed', message, { cause });
  } finally {
    sts.destroy();
  }
}
