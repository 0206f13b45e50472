import { CustomResource, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { FunctionEnvironment } from '../lambdas/contract/inputs.js';
import type { AwsNames } from '../lambdas/contract/names.js';
import { type RawLock, rawLockText } from '../lambdas/contract/raw-lock.js';
import { acknowledgeWildcards } from './exceptions.js';
import { bundledFunction } from './functions.js';
import type { CustomerKeys } from './keys.js';
import { lockerStatements } from './permissions.js';

interface RawLockerProps {
  readonly lock: RawLock;
  readonly bucket: IBucket;
  readonly names: AwsNames;
  readonly keys: CustomerKeys;
}

/**
 * Turns Object Lock on through S3's own API, and locks the raw that is there. The bucket's resource
 * is left alone, because CloudFormation may replace a bucket whose `ObjectLockEnabled` changes.
 */
export class RawLocker extends Construct {
  constructor(scope: Construct, id: string, { lock, bucket, names, keys }: RawLockerProps) {
    super(scope, id);
    const environment = {
      TRUECOPY_BUCKET: bucket.bucketName,
      TRUECOPY_RAW_LOCK: rawLockText(lock),
    } satisfies Partial<FunctionEnvironment>;
    const locker = bundledFunction(this, 'Function', {
      bundle: 'locker',
      functionName: names.locker,
      memorySize: 512,
      // With no name of its own: a last line that comes after a delete would block the next deploy.
      logGroup: new LogGroup(this, 'Log', {
        retention: RetentionDays.THREE_MONTHS,
        removalPolicy: RemovalPolicy.DESTROY,
      }),
      environment,
      initialPolicy: [
        ...lockerStatements(Stack.of(this), names, lock),
        ...keys.statementsFor('s3'),
      ],
    });
    const enabled = new CustomResource(this, 'Enabled', {
      resourceType: 'Custom::TruecopyRawLock',
      serviceToken: locker.functionArn,
      serviceTimeout: Duration.minutes(20),
      properties: { Lock: rawLockText(lock) },
    });
    new Rule(this, 'Hourly', {
      description: 'Locks raw that was written without a lock',
      schedule: Schedule.rate(Duration.hours(1)),
      targets: [new LambdaFunction(locker)],
    }).node.addDependency(enabled);
    acknowledgeWildcards(this);
  }
}
