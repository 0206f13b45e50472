import { Duration, RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import { ManagedPolicy, PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  BlockPublicAccess,
  Bucket,
  BucketEncryption,
  type CfnBucket,
  type IBucket,
  type LifecycleRule,
} from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { SettingsError } from '../core/base/errors.js';
import type { Settings } from '../core/settings/settings.js';
import {
  ANALYST_RESULTS_PREFIX,
  PIPELINE_RESULTS_PREFIX,
  RESULTS_PREFIX,
  RUNS_PREFIX,
  STAGED_PREFIX,
  STATE_PREFIX,
  TABLES_PREFIX,
} from '../core/storage/layout.js';
import { STAGED_COLUMNS } from '../core/storage/staged-line.js';
import { type AwsNames, awsNames } from '../lambdas/contract/names.js';
import { RAW_LOCK_PARAMETER, type RawLock, rawLockText } from '../lambdas/contract/raw-lock.js';
import { acknowledge, acknowledgeWildcards } from './exceptions.js';
import { HealthViews } from './health-views.js';
import { CustomerKeys } from './keys.js';
import { LakeFormationGrants } from './lake-formation.js';
import { offerToPipeline } from './pairing.js';
import { analystStatements } from './permissions.js';
import { RawLocker } from './raw-lock.js';
import {
  logBucketFromProp,
  protectStack,
  rawLockFromProp,
  type SharedSecurityProps,
} from './security-props.js';

/** Longer than any run, so that a read which waited out a weekend's outage still finds its files. */
const STAGED_DAYS = 14;
const RESULTS_DAYS = 7;
const REPLACED_DAYS = 7;
const DEFAULT_SCAN_LIMIT_GB = 100;
/** Plain RETAIN would also keep what a failed first deploy made, and its names would block the next. */
const KEEP = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;

export interface TruecopyStorageProps extends SharedSecurityProps {
  readonly settings: Settings;
  /**
   * Deletes raw and the tables with the stack. For trials only.
   * @default false
   */
  readonly throwaway?: boolean;
  /**
   * Athena cancels a query that scans more than this.
   * @default 100
   */
  readonly scanLimitGb?: number;
  /**
   * A bucket of the same account and region, or its name, to which S3 logs each request for the
   * data. The logs go in a folder that has the data bucket's name.
   * @default - no access logs
   */
  readonly accessLogBucket?: IBucket | string;
}

/** What outlives the pipeline: the bucket, the Glue databases, and the means to query them. */
export class TruecopyStorage extends Construct {
  readonly bucket: Bucket;
  /** Lets whoever holds it query the views, in the analysts' workgroup. */
  readonly analystPolicy: ManagedPolicy;

  constructor(scope: Construct, id: string, props: TruecopyStorageProps) {
    super(scope, id);
    const { settings, throwaway = false, scanLimitGb = DEFAULT_SCAN_LIMIT_GB } = props;
    if (!(scanLimitGb >= 0.01 && Number.isFinite(scanLimitGb))) {
      throw new RangeError(
        'scanLimitGb must be a number of at least 0.01, the least Athena takes.',
      );
    }
    const lock = rawLockFromProp(props);
    if (lock && throwaway) {
      throw new SettingsError(
        'throwaway deletes raw with the stack, and rawLock forbids that. Give only one of them.',
      );
    }
    const names = awsNames(settings.name);
    const stack = Stack.of(this);
    const removalPolicy = throwaway ? RemovalPolicy.DESTROY : KEEP;
    const keys = new CustomerKeys(this, props);
    const bucketName = names.bucket(stack.account, stack.region);
    Tags.of(this).add('truecopy', settings.name);
    protectStack(this, props);
    offerToPipeline(this, props);

    this.bucket = new Bucket(this, 'Data', {
      bucketName,
      versioned: true,
      enforceSSL: true,
      encryption: keys.data ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
      encryptionKey: keys.data,
      // Without it, KMS bills a call for each object that is read or written.
      bucketKeyEnabled: keys.data && true,
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      lifecycleRules: lifecycleRules(),
      removalPolicy,
      autoDeleteObjects: throwaway,
    });
    // A bucket that stays must go on refusing plain HTTP.
    if (!throwaway) this.bucket.policy?.applyRemovalPolicy(KEEP);
    this.#logAccess(logBucketFromProp(this, props.accessLogBucket), bucketName);
    const databases = this.#addCatalog(names, `s3://${bucketName}/`, removalPolicy, lock);
    if (lock) {
      const locker = new RawLocker(this, 'RawLock', { lock, bucket: this.bucket, names, keys });
      // The command line locks its writes once the catalog says so, and S3 must be ready by then.
      for (const database of databases) database.node.addDependency(locker);
    }
    if (props.lakeFormation) {
      const grants = new LakeFormationGrants(this, 'LakeFormation', names);
      grants.letAnalystsRead(props.lakeFormation.analysts ?? []);
      grants.node.addDependency(...databases);
    }

    const limitBytes = Math.round(scanLimitGb * 1e9);
    const results = (prefix: string) => ({
      outputLocation: `s3://${bucketName}/${prefix}`,
      // Athena writes the tables' files with this too, whatever the bucket's own default.
      encryptionConfiguration: {
        encryptionOption: keys.data ? 'SSE_KMS' : 'SSE_S3',
        kmsKey: keys.data?.keyArn,
      },
    });
    this.#addWorkGroup('Pipeline', names.workGroup, results(PIPELINE_RESULTS_PREFIX), limitBytes);
    this.#addWorkGroup(
      'Analysts',
      names.analystWorkGroup,
      results(ANALYST_RESULTS_PREFIX),
      limitBytes,
    );
    this.analystPolicy = new ManagedPolicy(this, 'AnalystPolicy', {
      description: `Query the views in ${names.viewsDatabase}, in the workgroup ${names.analystWorkGroup}`,
      statements: [...analystStatements(stack, names), ...keys.statementsFor('s3', 'athena')],
    });
    // IAM deletes no policy that someone holds, and the destroy would fail. Its name blocks nothing.
    this.analystPolicy.applyRemovalPolicy(KEEP);
    acknowledgeWildcards(this.analystPolicy);
  }

  /** By hand, because without a feature flag the CDK would turn on the other bucket's ACLs. */
  #logAccess(target: IBucket | undefined, bucketName: string): void {
    if (!target) {
      acknowledge(this.bucket, 'S1');
      return;
    }
    const { account, partition } = Stack.of(this);
    const logFilePrefix = `${bucketName}/`;
    (this.bucket.node.defaultChild as CfnBucket).loggingConfiguration = {
      destinationBucketName: target.bucketName,
      logFilePrefix,
    };
    target.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('logging.s3.amazonaws.com')],
        actions: ['s3:PutObject'],
        resources: [target.arnForObjects(`${logFilePrefix}*`)],
        conditions: {
          ArnEquals: { 'aws:SourceArn': `arn:${partition}:s3:::${bucketName}` },
          StringEquals: { 'aws:SourceAccount': account },
        },
      }),
    );
  }

  /** The Iceberg tables are not declared here: a CloudFormation update would strip their metadata. */
  #addCatalog(
    names: AwsNames,
    root: string,
    removalPolicy: RemovalPolicy,
    lock?: RawLock,
  ): CfnDatabase[] {
    const catalogId = Stack.of(this).account;
    const views = new CfnDatabase(this, 'Views', {
      catalogId,
      databaseInput: { name: names.viewsDatabase, description: 'The views that people query' },
    });
    const tables = new CfnDatabase(this, 'Tables', {
      catalogId,
      databaseInput: {
        name: names.tablesDatabase,
        description: `The Iceberg tables behind ${names.viewsDatabase}`,
        locationUri: `${root}${TABLES_PREFIX}`,
        parameters: lock && { [RAW_LOCK_PARAMETER]: rawLockText(lock) },
      },
    });
    // Deleting a database deletes the tables in it.
    for (const database of [views, tables]) database.applyRemovalPolicy(removalPolicy);
    new CfnTable(this, 'Staged', {
      catalogId,
      databaseName: names.tablesDatabase,
      tableInput: stagedTable(`${root}${STAGED_PREFIX}`),
    }).node.addDependency(tables);
    new HealthViews(this, 'Health', { names, root }).node.addDependency(views, tables);
    return [views, tables];
  }

  #addWorkGroup(
    id: string,
    name: string,
    resultConfiguration: CfnWorkGroup.ResultConfigurationProperty,
    limitBytes: number,
  ): void {
    new CfnWorkGroup(this, id, {
      name,
      // A workgroup with any query history cannot be deleted without it.
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        engineVersion: { selectedEngineVersion: 'Athena engine version 3' },
        bytesScannedCutoffPerQuery: limitBytes,
        // They are billed as custom metrics.
        publishCloudWatchMetricsEnabled: false,
        resultConfiguration,
      },
    }).node.addDependency(this.bucket);
  }
}

/** No rule removes any version of anything under raw/, audit/ or lists/. */
function lifecycleRules(): LifecycleRule[] {
  const expiring = (prefix: string, days: number) => ({
    prefix,
    expiration: Duration.days(days),
    noncurrentVersionExpiration: Duration.days(1),
  });
  const rewritten = (prefix: string) => ({
    prefix,
    noncurrentVersionExpiration: Duration.days(REPLACED_DAYS),
    expiredObjectDeleteMarker: true,
  });
  return [
    expiring(STAGED_PREFIX, STAGED_DAYS),
    expiring(RESULTS_PREFIX, RESULTS_DAYS),
    rewritten(STATE_PREFIX),
    // Each version of a day's journal holds all of the one before.
    rewritten(RUNS_PREFIX),
    rewritten(TABLES_PREFIX),
    { abortIncompleteMultipartUploadAfter: Duration.days(1) },
  ];
}

/** Injected partitions have no range to run out of, and a merge scans only its own batch. */
function stagedTable(location: string): CfnTable.TableInputProperty {
  return {
    name: 'staged',
    tableType: 'EXTERNAL_TABLE',
    partitionKeys: [
      { name: 'entity', type: 'string' },
      { name: 'batch', type: 'string' },
    ],
    parameters: {
      EXTERNAL: 'TRUE',
      'projection.enabled': 'true',
      'projection.entity.type': 'injected',
      'projection.batch.type': 'injected',
      'storage.location.template': `${location}entity=\${entity}/batch=\${batch}/`,
    },
    storageDescriptor: {
      location,
      columns: Object.entries(STAGED_COLUMNS).map(([name, type]) => ({ name, type })),
      inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
      outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
      serdeInfo: {
        serializationLibrary: 'org.openx.data.jsonserde.JsonSerDe',
        // A damaged line must fail the query, not pass as a row of nulls.
        parameters: { 'ignore.malformed.json': 'false' },
      },
    },
  };
}
