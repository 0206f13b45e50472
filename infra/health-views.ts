import { Aws, Fn, Stack } from 'aws-cdk-lib';
import { CfnTable } from 'aws-cdk-lib/aws-glue';
import { Construct } from 'constructs';
import { AUDIT_PREFIX, RUNS_PREFIX, STATES_PREFIX } from '../core/storage/layout.js';
import { HEALTH_VIEWS, type HealthView, selectOf } from '../core/warehouse/views/health-views.js';
import type { AwsNames } from '../lambdas/contract/names.js';

/** The tables that sql/athena/ names, and the folders of JSON lines that they read. */
const LINE_TABLES = {
  run_lines: RUNS_PREFIX,
  audit_lines: AUDIT_PREFIX,
  state_lines: STATES_PREFIX,
};

export interface HealthViewsProps {
  readonly names: AwsNames;
  /** The bucket's s3:// address, ending in a slash. */
  readonly root: string;
}

/** The views of runs and delete audits. They come with the stack, so no run has to make them. */
export class HealthViews extends Construct {
  constructor(scope: Construct, id: string, { names, root }: HealthViewsProps) {
    super(scope, id);
    const add = (databaseName: string, tableInput: CfnTable.TableInputProperty) =>
      new CfnTable(this, `${tableInput.name}`, {
        catalogId: Stack.of(this).account,
        databaseName,
        tableInput,
      });
    for (const [name, prefix] of Object.entries(LINE_TABLES))
      add(names.tablesDatabase, lineTable(name, `${root}${prefix}`));
    for (const view of HEALTH_VIEWS) add(names.viewsDatabase, athenaView(view, names));
  }
}

/** Each line as text: a JSON SerDe would fold the case of keys, and turn a bad value into null. */
function lineTable(name: string, location: string): CfnTable.TableInputProperty {
  return {
    name,
    tableType: 'EXTERNAL_TABLE',
    parameters: { EXTERNAL: 'TRUE' },
    storageDescriptor: {
      location,
      columns: [{ name: 'line', type: 'string' }],
      inputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
      outputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
      serdeInfo: { serializationLibrary: 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' },
    },
  };
}

/** In the form in which Athena's own CREATE VIEW stores a view in Glue. */
function athenaView(view: HealthView, names: AwsNames): CfnTable.TableInputProperty {
  const columns = Object.entries(view.columns).map(([name, type]) => ({ name, type }));
  const definition = {
    originalSql: selectOf(view, { ...names, dialect: 'athena' }),
    catalog: 'awsdatacatalog',
    schema: names.viewsDatabase,
    columns,
    owner: Aws.ACCOUNT_ID,
    runAsInvoker: false,
  };
  return {
    name: view.name,
    tableType: 'VIRTUAL_VIEW',
    parameters: { presto_view: 'true', comment: 'Presto View' },
    viewOriginalText: `/* Presto View: ${Fn.base64(JSON.stringify(definition))} */`,
    viewExpandedText: '/* Presto View */',
    storageDescriptor: {
      columns: columns.map(({ name, type }) => ({ name, type: type.replace('varchar', 'string') })),
      serdeInfo: {},
    },
  };
}
