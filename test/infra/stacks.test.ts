import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it, vi } from 'vitest';
import { PROBLEM_CODES } from '../../core/base/problems.js';
import { layout } from '../../core/storage/layout.js';
import { ALARMS, KEPT_DAYS } from '../../eval/cost/assumptions.js';
import { DemoErpStack, Truecopy, TruecopyPipeline } from '../../infra/index.js';
import { awsNames } from '../../lambdas/contract/names.js';
import { MAX_ENTITIES, planTurns } from '../../lambdas/contract/run.js';
import { loopbackCertificate } from '../core/source/http/certificate.js';
import { ACCOUNT } from '../rig/clients.js';
import { isAllowed } from '../rig/deployed/policies.js';
import { newApp, scratch, settingsOf, synth } from './synth.js';

// Only the rig's reading of templates and policies is borrowed, not its servers.
vi.mock('../rig/clients.js', () => ({ ACCOUNT: '123456789012', REGION: 'us-east-1' }));

const plain = synth();
const { template } = plain;
const BUCKET = `truecopy-erp-${ACCOUNT}-us-east-1`;
const typesIn = ({ template }: any) => Object.values<any>(template.Resources).map((r) => r.Type);
const manyEntities = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`Entity_${n}`, {}]));

describe('storage', () => {
  const kept = ({ template }: any) =>
    Object.keys(template.Resources).filter(
      (id) => template.Resources[id].DeletionPolicy === 'Retain',
    );

  // A changed id or name makes CloudFormation replace the resource, and with it the data.
  it('retains the bucket and both databases, under ids and names that never change', () => {
    expect(plain.storage.stackName).toBe('truecopy-erp-storage');
    expect(kept(plain.storage)).toEqual([
      'StorageData6BB23F4E',
      'StorageViewsC20E38F2',
      'StorageTables870D4484',
    ]);
    expect(template.all('S3::Bucket')[0].BucketName).toBe(BUCKET);
    expect(template.all('Glue::Database').map((each) => each.DatabaseInput.Name)).toEqual([
      'truecopy_erp',
      'truecopy_erp__tables',
    ]);
  });

  it('keeps nothing of a throwaway deployment, under the same ids', () => {
    const { storage } = synth({}, { throwaway: true });
    expect(kept(storage)).toEqual([]);
    expect(typesIn(storage)).toContain('Custom::S3AutoDeleteObjects');
    expect(Object.keys(storage.template.Resources)).toEqual(
      expect.arrayContaining(kept(plain.storage)),
    );
  });

  it('is versioned, private and TLS-only, and expires only staged files and results', () => {
    const [bucket] = template.all('S3::Bucket');
    expect(bucket.VersioningConfiguration.Status).toBe('Enabled');
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(template.all('S3::BucketPolicy')[0].PolicyDocument.Statement).toMatchObject([
      { Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } },
    ]);
    const having = (field: string) =>
      bucket.LifecycleConfiguration.Rules.filter((rule) => rule[field]).map((rule) => rule.Prefix);
    expect(having('ExpirationInDays')).toEqual(['staged/', 'results/']);
    expect(having('NoncurrentVersionExpiration')).toEqual([
      'staged/',
      'results/',
      'state/',
      'runs/',
      'tables/',
    ]);
  });

  it('declares no Iceberg table, stages by injected projection, and enforces a scan limit', () => {
    const [{ TableInput }, ...others] = template.all('Glue::Table');
    expect(others.map(({ TableInput: { Name } }) => Name).join(' ')).toBe(
      'run_lines audit_lines state_lines _runs _reads _deleted_rows _unstamped_columns _freshness',
    );
    expect(TableInput.Parameters).toMatchObject({
      'projection.entity.type': 'injected',
      'projection.batch.type': 'injected',
      'storage.location.template': `s3://${BUCKET}/staged/entity=\${entity}/batch=\${batch}/`,
    });
    const limited = { EnforceWorkGroupConfiguration: true, BytesScannedCutoffPerQuery: 1e11 };
    expect(template.all('Athena::WorkGroup')).toMatchObject([
      { WorkGroupConfiguration: limited },
      { WorkGroupConfiguration: limited },
    ]);
    expect(() => synth({}, { scanLimitGb: 0 })).toThrow('at least 0.01');
  });
});

describe('least privilege', () => {
  const object = (key: string) => `arn:aws:s3:::${BUCKET}/${key}`;
  const arn = (service: string, rest: string) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${rest}`;
  const secret = (name: string) => arn('secretsmanager', `secret:truecopy/${name}-a1B2c3`);
  const orders = arn('glue', 'table/truecopy_erp__tables/orders__1');
  const holdersOf = (action: string, resource: string, deployed = plain) => {
    const holders = ['extract', 'curate', 'supervise'].map((role) => [
      role,
      deployed.functionOf(role).Role.split('/').pop(),
    ]);
    holders.push(['analyst', deployed.template.all('IAM::ManagedPolicy')[0].logicalId]);
    return holders
      .filter(([, id]) => isAllowed(deployed.template, id, { action, resource }))
      .map(([name]) => name)
      .join(' ');
  };

  it.each([
    ['s3:GetObject', object('raw/orders/1.gz'), 'extract curate'],
    ['s3:PutObject', object('raw/orders/1.gz'), 'extract curate'],
    ['s3:DeleteObject', object('raw/orders/1.gz'), ''],
    ['s3:DeleteObjectVersion', object('raw/orders/1.gz'), ''],
    ['s3:DeleteObject', object('audit/orders/1.gz'), ''],
    ['s3:PutLifecycleConfiguration', `arn:aws:s3:::${BUCKET}`, ''],
    ['s3:ListBucket', `arn:aws:s3:::${BUCKET}`, 'extract curate supervise'],
    ['s3:GetObject', object('staged/entity=orders/1.gz'), 'extract curate'],
    ['s3:GetObject', object('tables/orders/1.parquet'), 'curate analyst'],
    ['s3:GetObject', object('runs/orders/2026-03-02.json'), 'extract curate supervise analyst'],
    ['s3:GetObject', object('audit/orders/1/0001.json.gz'), 'extract curate analyst'],
    ['s3:PutObject', object('runs/orders/2026-03-02.json'), 'extract curate'],
    ['s3:PutObject', object('tables/orders/1.parquet'), 'curate'],
    ['s3:DeleteObject', object('tables/orders/1.parquet'), 'curate'],
    ['s3:GetObject', object('results/pipeline/1.csv'), 'curate'],
    ['s3:PutObject', object('results/analysts/1.csv'), 'analyst'],
    ['s3:PutObject', object('state/entities/orders.json'), 'extract curate'],
    ['s3:PutObject', object('state/alerts.json'), 'extract curate supervise'],
    ['glue:GetTable', orders, 'curate analyst'],
    ['glue:UpdateTable', orders, 'curate'],
    ['glue:DeleteTable', orders, 'curate'],
    ['glue:GetTable', `${orders}__history`, 'curate analyst'],
    ['glue:CreateTable', `${orders}__history`, 'curate'],
    ['s3:GetObject', object('tables/orders__1__history/_part=1/1.parquet'), 'curate analyst'],
    ['glue:GetTable', arn('glue', 'table/truecopy_erp/any_view'), 'curate analyst'],
    ['glue:CreateTable', arn('glue', 'table/truecopy_erp/any_view'), 'curate'],
    ['glue:CreateDatabase', arn('glue', 'database/default'), 'curate'],
    ['glue:CreateDatabase', arn('glue', 'database/other'), ''],
    ['glue:GetTable', arn('glue', 'table/truecopy_crm/orders'), ''],
    ['athena:StartQueryExecution', arn('athena', 'workgroup/truecopy-erp'), 'curate'],
    ['athena:StartQueryExecution', arn('athena', 'workgroup/truecopy-erp-analysts'), 'analyst'],
    ['secretsmanager:GetSecretValue', secret('erp/credentials'), 'extract'],
    ['secretsmanager:PutSecretValue', secret('erp/credentials'), ''],
    ['secretsmanager:GetSecretValue', secret('erp2/credentials'), ''],
    ['secretsmanager:PutSecretValue', secret('erp/tokens'), ''],
    ['sns:Publish', arn('sns', 'truecopy-erp-alerts'), 'supervise'],
  ])('%s on %s is for: %s', (action, resource, holders) => {
    expect(holdersOf(action, resource)).toBe(holders);
  });

  it("lets both functions read and write every place in the pipeline's layout", () => {
    for (const [place, keyOf] of Object.entries<any>(layout)) {
      // These give a part of another entry's key.
      if (['filePart', 'listedKeysOf'].includes(place)) continue;
      const key = object(keyOf('a', 'b', 'c', 'd'));
      for (const action of ['s3:GetObject', 's3:PutObject']) {
        expect(holdersOf(action, key), `${action} ${key}`).toMatch(/^extract curate/);
      }
    }
  });

  it('lets extract keep tokens only where the sign-in rotates them', () => {
    const auth = { type: 'oauth2-refresh-token', tokenUrl: 'https://erp.example.com/token' };
    const rotating = synth({ source: { auth } });
    for (const action of ['GetSecretValue', 'PutSecretValue', 'CreateSecret']) {
      expect(holdersOf(`secretsmanager:${action}`, secret('erp/tokens'), rotating)).toBe('extract');
    }
  });
});

describe('the pipeline', () => {
  it('imports nothing from storage and retains nothing, so it can be destroyed first', () => {
    expect(JSON.stringify(plain.pipeline.template)).not.toMatch(/ImportValue|"Retain"/);
    expect(plain.pipeline.dependencies.map(({ id }) => id)).toContain('truecopy-erp-storage');
  });

  it('has nothing with a monthly price but two alarms', () => {
    const types = [...typesIn(plain.storage), ...typesIn(plain.pipeline)];
    expect(
      types.filter((type) => /KMS|EC2|Secret|Alarm|MetricFilter|Dashboard/.test(type)),
    ).toEqual(['AWS::CloudWatch::Alarm', 'AWS::CloudWatch::Alarm']);
  });

  it('is the deployment that npm run cost prices', () => {
    const { Rules } = template.all('S3::Bucket')[0].LifecycleConfiguration;
    const keptDays = (prefix: string) => {
      const rule = Rules.find(({ Prefix }) => Prefix === prefix);
      return (rule.ExpirationInDays ?? 0) + rule.NoncurrentVersionExpiration.NoncurrentDays;
    };
    const { staged, replaced, logs } = KEPT_DAYS;
    expect(['staged/', 'state/', 'runs/', 'tables/'].map(keptDays)).toEqual([
      staged,
      replaced,
      replaced,
      replaced,
    ]);
    expect(template.all('Logs::LogGroup')).toMatchObject([{ RetentionInDays: logs }]);
    expect(template.all('CloudWatch::Alarm')).toHaveLength(ALARMS);
    expect(template.all('Lambda::Function').map(({ MemorySize }) => MemorySize)).toEqual([
      512, 512, 256,
    ]);
  });

  it('runs three functions on Node 24 and arm64, each with its own role', () => {
    const functions = template.all('Lambda::Function');
    expect(new Set(functions.map(({ Role }) => Role)).size).toBe(3);
    for (const each of functions) {
      expect(each).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'] });
      expect(each.Environment.Variables.TRUECOPY_CODE_VERSION).toMatch(/^\d.*\+[0-9a-f]{12}$/);
    }
  });

  it('tags whatever is billed', () => {
    const billed = ['S3::Bucket', 'Athena::WorkGroup', 'Lambda::Function', 'Logs::LogGroup'];
    for (const type of [...billed, 'StepFunctions::StateMachine', 'CloudWatch::Alarm']) {
      expect(template.all(type)[0].Tags, type).toContainEqual({ Key: 'truecopy', Value: 'erp' });
    }
  });

  it('polls hourly unless told otherwise, and waits for three missed runs', () => {
    const watch = ({ template }: typeof plain) => [
      template.all('Scheduler::Schedule')[0].ScheduleExpression,
      template.all('CloudWatch::Alarm')[0].EvaluationPeriods,
    ];
    expect(watch(plain)).toEqual(['rate(1 hour)', 3]);
    expect(watch(synth({ schedule: { every: '1d' } }))).toEqual(['rate(1 day)', 72]);
    expect(() => settingsOf({ schedule: { every: '90s' } })).toThrow('whole minutes from 5m to 1d');
  });

  it("ships a CA file's certificates, without its key, to extract alone", () => {
    const { cert, key } = loopbackCertificate();
    writeFileSync(join(scratch, 'ca.pem'), `\ufeff${key}${cert}`.replaceAll('\n', '\r\n'));
    const { assetOf } = synth({ source: { caFile: 'ca.pem' } });
    expect(readFileSync(join(assetOf('extract'), 'source-ca.pem'), 'utf8')).toBe(cert);
    expect(() => readFileSync(join(assetOf('curate'), 'source-ca.pem'))).toThrow('ENOENT');
    expect(() => synth({ source: { caFile: 'no.pem' } })).toThrow('Could not read source.caFile');
  });

  it('puts only extract on a private network', () => {
    const app = newApp();
    const stack = new Stack(app, 'Mine');
    const network = { vpc: new Vpc(stack, 'Plant') };
    const { functions } = new TruecopyPipeline(stack, 'Copy', { settings: settingsOf(), network });
    expect(Object.values(functions).map((each) => each.isBoundToVpc)).toEqual([true, false, false]);
    expect(JSON.stringify(app.synth().stacks[0].template)).toContain('ec2:CreateNetworkInterface');
  });

  it('shares no name between two sources in one account', () => {
    const app = newApp();
    const long = 'a_very_long_name_of_a_source_no';
    const sources = ['erp', `${long}1`, `${long}2`];
    for (const name of sources) new Truecopy(app, name, { settings: settingsOf({ name }) });
    const names = app.synth().stacks.flatMap(({ template }) =>
      Object.values<any>(template.Resources).flatMap(({ Type, Properties }) =>
        Object.entries({ ...Properties, ...Properties.DatabaseInput })
          .filter(([key]) => /^(Bucket|Function|Topic|Alarm|LogGroup|StateMachine)?Name$/.test(key))
          .map(([, value]) => `${Type} ${JSON.stringify(value)}`),
      ),
    );
    expect(names).toHaveLength(3 * 15);
    expect(new Set(names).size).toBe(names.length);
    expect(awsNames(`${long}1`).bucket(ACCOUNT, 'ap-southeast-7')).toMatch(/^[a-z0-9-]{3,63}$/);
  });
});

describe('the history of an execution', () => {
  const definition = JSON.parse(template.all('StepFunctions::StateMachine')[0].DefinitionString);
  const each = definition.States['Each entity'];
  const outer = each.ItemProcessor.States;
  const inner = outer['If unfinished'].ItemProcessor.States;
  /** The most that Step Functions records for one visit to a state. */
  const eventsOf = ({ Type, Retry, Resource }: any) => {
    if (Type === 'Map') return 6;
    if (Type !== 'Task') return 2;
    return 5 + 3 * (Retry?.[0].MaxAttempts ?? 0) + (Resource.includes('.sync') ? 1 : 0);
  };
  const sum = (states: any[]) => states.reduce((total, state) => total + eventsOf(state), 0);

  it('enters two states for a quiet entity, three entities at a time', () => {
    expect(each.MaxConcurrency).toBe(3);
    expect(outer[outer[each.ItemProcessor.StartAt].Next]).toMatchObject({ Type: 'Map', End: true });
  });

  it('lets no failure of an entity reach the Map over all of them', () => {
    for (const state of [outer.Poll, outer['If unfinished']]) {
      expect(state.Catch).toMatchObject([{ ErrorEquals: ['States.ALL'], Next: 'Crashed' }]);
    }
  });

  it.each([1, 9, 100, MAX_ENTITIES])('holds for %i entities that never finish', (count) => {
    const { turns } = planTurns('run', {}, settingsOf({ entities: manyEntities(count) }));
    const { turnsLeft } = turns[0];
    const perTurn = sum([inner['What next?'], inner['Wait for the source'], inner.Extract]);
    const once = [...Object.values(outer), inner.Curate, inner['What next?']];
    const perEntity =
      2 + sum([...once, inner['Carry on in a new history']]) + (turnsLeft - 1) * perTurn;
    expect(inner['What next?'].Choices[1]).toMatchObject({
      Variable: '$.turnsLeft',
      NumericLessThanEquals: 0,
      Next: 'Carry on in a new history',
    });
    expect(turnsLeft).toBeGreaterThanOrEqual(2);
    expect(2 + sum(Object.values(definition.States)) + count * perEntity).toBeLessThan(25_000);
  });

  it('refuses more entities than it can hold', () => {
    expect(() => synth({ entities: manyEntities(MAX_ENTITIES + 1) })).toThrow('Split them');
  });
});

describe('alerts that need no function', () => {
  const alarms = template.all('CloudWatch::Alarm');
  const rules = template.all('Events::Rule');
  const topic = `arn:aws:sns:us-east-1:${ACCOUNT}:truecopy-erp-alerts`;

  it('go to a topic that alarms and rules may publish to', () => {
    expect(rules.map((rule) => [rule.EventPattern.detail.status, rule.Targets[0].Arn])).toEqual([
      [['TIMED_OUT'], topic],
      [['ABORTED'], topic],
    ]);
    expect(alarms).toMatchObject([
      { MetricName: 'ExecutionsSucceeded', TreatMissingData: 'breaching', AlarmActions: [topic] },
      { MetricName: 'InvocationDroppedCount', AlarmActions: [topic] },
    ]);
    expect(template.all('SNS::Topic')[0].KmsMasterKeyId).toBeUndefined();
    const { Statement } = template.all('SNS::TopicPolicy')[0].PolicyDocument;
    expect(Statement.flatMap(({ Principal }) => Principal.Service ?? []).sort()).toEqual([
      'cloudwatch.amazonaws.com',
      'events.amazonaws.com',
    ]);
    expect(template.all('SNS::Subscription')).toMatchObject([{ Endpoint: 'data@example.com' }]);
  });

  it('have a runbook entry each, as has every problem code', () => {
    const linked = [...alarms, ...rules].map(
      (each) => /#([a-z-]+)/.exec(JSON.stringify(each))?.[1],
    );
    const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
    const entries = runbook.split(/^### /m).slice(1);
    expect(entries.map((entry) => entry.split('\n')[0]).sort()).toEqual(
      [...PROBLEM_CODES, ...linked].sort(),
    );
    for (const entry of entries) expect(entry).toMatch(/\*\*Look:\*\*[\s\S]+\*\*Fix:\*\*/);
  });

  it('warn at synth when nobody would get them', () => {
    const warnings = ({ pipeline }: typeof plain) => JSON.stringify(pipeline.messages);
    expect(warnings(synth({ alerts: {} }))).toContain('Nobody will hear of a failed run');
    expect(warnings(plain)).toBe('[]');
  });
});

describe('cdk-nag', () => {
  const violationsOf = (build: (app: any) => unknown) => {
    const app = newApp();
    build(app);
    return new AwsSolutionsChecks(app).validateScope(app).violations.map((each) => each.ruleName);
  };

  it('finds nothing that has no stated reason', () => {
    const found = violationsOf((app) => [
      new Truecopy(app, 'Copy', { settings: settingsOf() }),
      new DemoErpStack(app, 'Demo'),
    ]);
    expect(found).toEqual([]);
  });

  it('is really looking', () => {
    expect(violationsOf((app) => new Vpc(new Stack(app, 'Mine'), 'Plant'))).not.toEqual([]);
  });
});
