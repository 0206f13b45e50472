import {
  DeleteObjectCommand,
  GetObjectLockConfigurationCommand,
  HeadObjectCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { expect, it } from 'vitest';
import { scriptedAws } from '../../lambdas/adapters/scripted-aws.js';
import { ordersTable, range } from '../../support/scenario.js';
import { s3 } from '../clients.js';
import { deployedScenario, expectOk } from './scenario.js';

it('locks the raw that was there, and what runs and approvals write, and nothing else', async () => {
  const { aws, server, sweep, expectAllExact } = await deployedScenario(
    { tables: { Orders: ordersTable(100) } },
    { rawLock: { mode: 'compliance', days: 3650 } },
  );
  const Bucket = aws.places.bucket;
  await s3.send(new PutObjectCommand({ Bucket, Key: 'raw/_metadata/old.xml.gz', Body: 'old' }));
  const responses: object[] = [];
  const { endpoint } = await scriptedAws((_, body) => responses.push(JSON.parse(body)) && {});
  const request = { ResponseURL: endpoint, StackId: 's', RequestId: 'r', LogicalResourceId: 'l' };
  const { locker } = aws.functions as any;
  const tell = (RequestType: string) => locker.call({ ...request, RequestType }, aws.clock.shiftMs);
  aws.gateway.intercept = async () => ({
    status: 403,
    body: '<Error><Message>Denied</Message></Error>',
  });
  await tell('Create');
  aws.gateway.intercept = undefined;
  for (const type of ['Delete', 'Create', 'Update']) await tell(type);
  expect(responses).toMatchObject([
    { Status: 'FAILED', Reason: expect.stringContaining('Denied'), RequestId: 'r' },
    ...Array(3).fill({ Status: 'SUCCESS', PhysicalResourceId: Bucket }),
  ]);
  const { ObjectLockConfiguration } = await s3.send(
    new GetObjectLockConfigurationCommand({ Bucket }),
  );
  expect(ObjectLockConfiguration).toEqual({ ObjectLockEnabled: 'Enabled' });

  expectOk(aws, await aws.run());
  server.tables.Orders.delete(...range(1, 20));
  await sweep();
  const approval = await aws.cli(['approve', 'Orders', '--yes', '--aws', '--json']);
  expect(JSON.parse(approval.stdout)).toMatchObject({
    approved: true,
    by: expect.stringMatching(/^arn:/),
  });
  expectOk(aws, await sweep());
  await expectAllExact();

  const locked = new Set<string>();
  for (const Key of await aws.listObjects('')) {
    const { ObjectLockMode, VersionId } = await s3.send(new HeadObjectCommand({ Bucket, Key }));
    locked.add(`${Key.split('/')[0]} ${ObjectLockMode}`);
    if (!ObjectLockMode) continue;
    const deletion = { Bucket, Key, VersionId, BypassGovernanceRetention: true };
    await expect(s3.send(new DeleteObjectCommand(deletion))).rejects.toThrow();
  }
  const others = ['audit', 'lists', 'runs', 'staged', 'state', 'tables'];
  expect(locked).toEqual(new Set(['raw COMPLIANCE', ...others.map((each) => `${each} undefined`)]));
  expect((await aws.cli(['doctor', '--aws'])).stdout).toMatch(
    /compliance mode for 3,650 days\. All that/,
  );
});
