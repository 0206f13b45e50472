import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Stack } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { expect, it, vi } from 'vitest';
import { Truecopy, TruecopyPipeline, TruecopyStorage } from '../../infra/index.js';
import { isAllowed } from '../rig/deployed/policies.js';
import { newApp, settingsOf, synth } from './synth.js';

vi.mock('../rig/clients.js', () => ({ ACCOUNT: '123456789012', REGION: 'us-east-1' }));

const rawLock = { mode: 'governance', days: 30 } as const;
const BUCKET = 'arn:aws:s3:::truecopy-erp-123456789012-us-east-1';

const bucketsIn = ({ Resources }: any) =>
  Object.entries<any>(Resources).filter(([, { Type }]) => Type === 'AWS::S3::Bucket');

it('leaves the bucket as it is, and lets each role lock only raw, as the prop says', () => {
  const { storage, template, functionOf } = synth({}, { rawLock });
  const packed = readFileSync(new URL('released/truecopy-erp-storage.json.gz', import.meta.url));
  const [[releasedId, released]] = bucketsIn(JSON.parse(`${gunzipSync(packed)}`));
  const [[id, { Properties }]] = bucketsIn(storage.template);
  expect([id, Properties.BucketName]).toEqual([releasedId, released.Properties.BucketName]);
  expect(JSON.stringify(Properties)).not.toContain('ObjectLock');
  expect(bucketsIn(storage.template)).toEqual(bucketsIn(synth().storage.template));

  const may = (role: string, action: string, key: string, mode = 'GOVERNANCE', days = 30) =>
    isAllowed(template, functionOf(role).Role.split('/').pop(), {
      action: `s3:${action}`,
      resource: `${BUCKET}/${key}`,
      context: {
        's3:object-lock-mode': mode,
        's3:object-lock-remaining-retention-days': `${days}`,
      },
    });
  for (const role of ['extract', 'curate', 'locker']) {
    expect(may(role, 'PutObjectRetention', 'raw/a')).toBe(true);
    expect(may(role, 'PutObjectRetention', 'raw/a', 'COMPLIANCE')).toBe(false);
    expect(may(role, 'PutObjectRetention', 'raw/a', 'GOVERNANCE', 32)).toBe(false);
    expect(may(role, 'PutObjectRetention', 'state/a')).toBe(false);
    expect(may(role, 'BypassGovernanceRetention', 'raw/a')).toBe(false);
  }
  expect(may('supervise', 'PutObjectRetention', 'raw/a')).toBe(false);
  expect(may('locker', 'GetObject', 'raw/a')).toBe(false);
});

it('gives cdk-nag nothing to find', () => {
  const app = newApp();
  new Truecopy(app, 'Copy', { settings: settingsOf(), rawLock });
  expect(new AwsSolutionsChecks(app).validateScope(app).violations).toEqual([]);
});

it.each([
  [{ rawLock, throwaway: true }, 'Give only one of them'],
  [{ rawLock: { mode: 'true', days: 30 } }, 'governance or compliance, not "true"'],
  [{ rawLock: { mode: 'compliance' } }, 'from 1 to 36500, not undefined'],
  [{ rawLock: { mode: 'compliance', days: 365_000 } }, 'from 1 to 36500'],
])('refuses %j', (props: any, message) => {
  expect(() => new Truecopy(newApp(), 'Copy', { settings: settingsOf(), ...props })).toThrow(
    message,
  );
});

it('refuses a pipeline that would lock otherwise than its storage', () => {
  const [app, settings] = [newApp(), settingsOf()];
  const stack = new Stack(app, 'Both');
  new TruecopyStorage(stack, 'Storage', { settings, rawLock });
  new TruecopyPipeline(stack, 'Pipeline', { settings, rawLock: { ...rawLock, days: 31 } });
  expect(() => app.synth()).toThrow('the same rawLock');
});
