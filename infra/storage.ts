import { Duration, RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { CfnDatabase, CfnTable } from 'aws-cdk-lib/aws-glue';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import {
  BlockPublicAccess,
  Bucket,
  BucketEncryption,
  type LifecycleRule,
} from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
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
import { acknowledge } from './exceptions.js';
import { HealthViews } from './health-views.js';
import { analystStatements } from './permissions.js';

/** Longer than any run, so that a read which waited out a weekend's outage still finds its files. */
const STAGED_DAYS = 14;
const RESULTS_DAYS = 7;
const REPLACED_DAYS = 7;
const DEFAULT_SCAN_LIMIT_GB = 100;

export interface TruecopyStorageProps {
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
    const names = awsNames(settings.name);
    const stack = Stack.of(this);
    const removalPolicy = throwaway ? RemovalPolicy.DESTROY : RemovalPolicy.RETAIN;
    const bucketName = names.bucket(stack.account, stack.region);
    Tags.of(this).add('truecopy', settings.name);

    this.bucket = new Bucket(this, 'Data', {
      bucketName,
      versioned: true,
      enforceSSL: true,
      encryption: BucketEncryption.S3_MANAGED,
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      lifecycleRules: lifecycleRules(),
      removalPolicy,
      autoDeleteObjects: throwaway,
    });
    this.#addCatalog(names, `s3://${bucketName}/`, removalPolicy);

    const limitBytes = Math.round(scanLimitGb * 1e9);
    const results = (prefix: string) => `s3://${bucketName}/${prefix}`;
    this.#addWorkGroup('Pipeline', names.workGroup, results(PIPELINE_RESULTS_PREFIX), limitBytes);
    this.#addWorkGroup(
      'Analysts',
      names.analystWorkGroup,
      results(ANALYST_RESULTS_PREFIX),
      limitBytes,
    );
    this.analystPolicy = new ManagedPolicy(this, 'AnalystPolicy', {
      description: `Query the views in ${names.viewsDatabase}, in the workgroup ${names.analystWorkGroup}`,
      statements: analystStatements(stack, names),
    });
    acknowledge(this.bucket, 'S1');
    acknowledge(this.analystPolicy, 'IAM5');
  }

  /** The Iceberg tables are not declared here: a CloudFormation update would strip their metadata. */
  #addCatalog(names: AwsNames, root: string, removalPolicy: RemovalPolicy): void {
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
  }

  #addWorkGroup(id: string, name: string, outputLocation: string, limitBytes: number): void {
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
        resultConfiguration: {
          outputLocation,
          encryptionConfiguration: { encryptionOption: 'SSE_S3' },
        },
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
