import { Stack, Token } from 'aws-cdk-lib';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import { type IKey, Key } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import { SettingsError } from '../core/base/errors.js';
import { KEY_ARN } from '../lambdas/contract/inputs.js';
import type { RawLock } from '../lambdas/contract/raw-lock.js';

/**
 * What the storage and the pipeline must both be given. Each resource may also be given as text,
 * since importing one needs a stack, and `Truecopy` makes its own.
 */
export interface SharedSecurityProps {
  /**
   * A customer KMS key, or its ARN, for the bucket, both workgroups, the topics, the logs, the
   * secrets that Truecopy makes and the functions' environment.
   * @default - keys that AWS owns, and topics that are not encrypted
   */
  readonly encryptionKey?: IKey | string;
  /**
   * The key, or its ARN, with which the account already encrypts its Glue catalog. Whoever queries
   * gets the right to use it. The account's setting is left alone.
   * @default - the catalog has no customer key
   */
  readonly catalogKey?: IKey | string;
  /**
   * Makes the grants that an account needs where Lake Formation guards new databases. `analysts`
   * are roles, or the ARNs of any principals, that may read.
   * @default - IAM alone decides
   */
  readonly lakeFormation?: { readonly analysts?: readonly (IRole | string)[] };
  /**
   * Locks each object of raw with S3 Object Lock, also those that exist. The bucket is not replaced.
   * Object Lock cannot be turned off again, and in `compliance` mode nobody can erase raw until the
   * days are over.
   * @default - raw is versioned, and not locked
   */
  readonly rawLock?: RawLock;
  /**
   * Makes CloudFormation refuse to delete the stack.
   * @default false
   */
  readonly terminationProtection?: boolean;
}

const SECRET_ARN = /^arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+-[A-Za-z0-9]{6}$/;
const RANDOM_ENDING = /-[A-Za-z0-9]{6}$/;
const BUCKET_NAME = /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/;
/** S3's own limit is a hundred years. */
const MAX_LOCK_DAYS = 36_500;
const LOG_RETENTION_DAYS = Object.values(RetentionDays).filter(
  (days) => typeof days === 'number' && days !== RetentionDays.INFINITE,
);

/** What only CloudFormation will know passes. */
const mayMatch = (pattern: RegExp, text: string) => Token.isUnresolved(text) || pattern.test(text);

function requireOwnRegion(scope: Construct, prop: string, arn: string): void {
  const { region } = Stack.of(scope);
  if (Token.isUnresolved(arn) || Token.isUnresolved(region)) return;
  const theirs = arn.split(':')[3];
  if (theirs !== region) {
    throw new SettingsError(`${prop} is in ${theirs}, and must be in the stack's ${region}.`);
  }
}

export function keyFromProp(scope: Construct, prop: string, given?: IKey | string) {
  if (given === undefined) return undefined;
  const arn = typeof given === 'string' ? given : given.keyArn;
  if (!mayMatch(KEY_ARN, arn) || arn.includes(':alias/')) {
    throw new SettingsError(
      `${prop} must be a KMS key or its ARN, as in arn:aws:kms:REGION:ACCOUNT:key/ID, and not an alias or a bare id. It is "${arn}".`,
    );
  }
  requireOwnRegion(scope, prop, arn);
  return typeof given === 'string' ? Key.fromKeyArn(scope, prop, given) : given;
}

export function secretFromProp(scope: Construct, given?: ISecret | string): ISecret | undefined {
  if (given === undefined) return undefined;
  if (typeof given === 'string' && !mayMatch(SECRET_ARN, given)) {
    throw new SettingsError(
      `secret must be a secret or its whole ARN, which ends in a hyphen and six random characters. It is "${given}".`,
    );
  }
  const secret =
    typeof given === 'string' ? Secret.fromSecretCompleteArn(scope, 'secret', given) : given;
  if (!secret.secretFullArn && RANDOM_ENDING.test(secret.secretArn)) {
    throw new SettingsError(
      'Give secret by its whole ARN. Its name ends in a hyphen and six characters, which Secrets Manager would take for the random end of an ARN.',
    );
  }
  requireOwnRegion(scope, 'secret', secret.secretArn);
  return secret;
}

export function logBucketFromProp(scope: Construct, given?: IBucket | string) {
  if (typeof given !== 'string') return given;
  if (!mayMatch(BUCKET_NAME, given)) {
    throw new SettingsError(`accessLogBucket must be a bucket or its name. It is "${given}".`);
  }
  return Bucket.fromBucketName(scope, 'accessLogBucket', given);
}

export function retentionFromProp(days: number = RetentionDays.THREE_MONTHS): RetentionDays {
  if (LOG_RETENTION_DAYS.includes(days)) return days;
  throw new SettingsError(
    `logRetentionDays is ${days}, and CloudWatch takes only ${LOG_RETENTION_DAYS.join(', ')}.`,
  );
}

/** Neither part has a default, since a lock that is too long cannot be taken back. */
export function rawLockFromProp({ rawLock }: SharedSecurityProps): RawLock | undefined {
  if (rawLock === undefined) return undefined;
  const { days } = rawLock;
  const mode = `${rawLock.mode}`.toLowerCase();
  if (mode !== 'governance' && mode !== 'compliance') {
    throw new SettingsError(`rawLock's mode is governance or compliance, not "${rawLock.mode}".`);
  }
  if (!(Number.isInteger(days) && days >= 1 && days <= MAX_LOCK_DAYS)) {
    throw new SettingsError(
      `rawLock's days must be a whole number from 1 to ${MAX_LOCK_DAYS}, not ${days}.`,
    );
  }
  return { mode, days };
}

/** A nested stack goes with its parent. Protection that the user gave the stack stays. */
export function protectStack(scope: Construct, props: SharedSecurityProps): void {
  let root = Stack.of(scope);
  while (root.nestedStackParent) root = root.nestedStackParent;
  if (props.terminationProtection) root.terminationProtection = true;
}
