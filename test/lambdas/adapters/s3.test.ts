import type { IncomingMessage } from 'node:http';
import { S3Client } from '@aws-sdk/client-s3';
import { expect, it } from 'vitest';
import { s3Objects, s3State } from '../../../lambdas/adapters/s3.js';
import { type Reply, scriptedAws } from './scripted-aws.js';

const error = (status: number, code: string): Reply => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${code}</Message></Error>`,
});
const STORED = { headers: { etag: '"new"' } };
const LOST = error(412, 'PreconditionFailed');
const CONFLICT = error(409, 'ConditionalRequestConflict');

type Step = Reply | undefined | ((requests: IncomingMessage[]) => Reply);

async function s3Answering(...steps: Step[]) {
  const requests: IncomingMessage[] = [];
  const options = await scriptedAws((request) => {
    const step = steps[Math.min(requests.push(request), steps.length) - 1];
    return typeof step === 'function' ? step(requests) : step;
  });
  const client = new S3Client(options);
  return { requests, state: s3State(client, 'bucket'), objects: s3Objects(client, 'bucket') };
}

const markedAsFirstWrite = ([first]: IncomingMessage[]) => ({
  headers: { etag: '"new"', 'x-amz-meta-mark': `${first.headers['x-amz-meta-mark']}` },
});

it('sends the condition that each write rests on', async () => {
  const { state, objects, requests } = await s3Answering(STORED);
  expect(await state.write('a', '{}', undefined)).toBe('"new"');
  await state.write('a', '{}', '"old"');
  await objects.putIfAbsent('a', Uint8Array.of(1));
  expect(requests.map(({ headers }) => [headers['if-none-match'], headers['if-match']])).toEqual([
    ['*', undefined],
    [undefined, '"old"'],
    ['*', undefined],
  ]);
});

it.each<[string, Step[], string | undefined]>([
  ['a failed condition is a lost race', [LOST], undefined],
  ['a key that has gone is a lost race', [error(404, 'NoSuchKey')], undefined],
  ['a conflict is tried again, and may be won', [CONFLICT, STORED], '"new"'],
  ['a conflict is tried again, and may be lost', [CONFLICT, LOST], undefined],
  ['a write that landed unanswered has won', [undefined, LOST, markedAsFirstWrite], '"new"'],
  [
    'a write that landed behind a 500 and a conflict has won',
    [error(500, 'InternalError'), CONFLICT, LOST, markedAsFirstWrite],
    '"new"',
  ],
  [
    "a resent write that meets another's has lost",
    [undefined, LOST, { headers: { etag: '"new"', 'x-amz-meta-mark': 'other' } }],
    undefined,
  ],
])('%s', async (_, steps, version) => {
  const { state, requests } = await s3Answering(...steps);
  expect(await state.write('a', '{}', '"old"')).toBe(version);
  expect(requests).toHaveLength(steps.length);
});

it('gives up on a conflict that never ends', async () => {
  const { objects } = await s3Answering(CONFLICT);
  await expect(objects.putIfAbsent('a', Uint8Array.of(1))).rejects.toThrow(/Conflict/);
});

it.each([error(404, 'NoSuchBucket'), error(403, 'AccessDenied')])(
  'takes $body for neither an absent key nor a lost race',
  async (reply) => {
    const { state, objects } = await s3Answering(reply);
    await expect(objects.get('a')).rejects.toThrow(/NoSuchBucket|AccessDenied/);
    await expect(state.write('a', '{}', '"old"')).rejects.toThrow(/NoSuchBucket|AccessDenied/);
  },
);

it('keeps the size of a state steady, since a health view may be reading it', async () => {
  const { state, requests } = await s3Answering(STORED);
  for (const length of [10, 9000, 20_000, 10, 100_000, 10])
    await state.write('state/entities/a.json', `${'x'.repeat(length)}\n`, '"old"');
  await state.write('state/source.json', '{}\n', '"old"');
  expect(requests.map(({ headers }) => Number(headers['content-length']) / 1024)).toEqual([
    16,
    16,
    64,
    64,
    256,
    16,
    3 / 1024,
  ]);
});

it('locks what it writes to raw, with a checksum, and nothing else', async () => {
  const requests: IncomingMessage[] = [];
  const options = await scriptedAws((request) => requests.push(request) && STORED);
  const client = new S3Client({ ...options, requestChecksumCalculation: 'WHEN_REQUIRED' });
  const objects = s3Objects(client, 'bucket', { mode: 'compliance', days: 10 });
  await objects.putIfAbsent('raw/orders/ledger/1.json', Buffer.from('123456789'));
  await objects.put('raw/orders/segment.gz', Buffer.from('123456789'));
  for (const key of ['staged/selftest/run/raw/a', 'state/a', 'audit/a', 'lists/a', 'runs/a'])
    await objects.put(key, Uint8Array.of(1));
  await s3Objects(client, 'bucket').put('raw/a', Uint8Array.of(1));

  for (const { headers } of requests.splice(0, 2)) {
    expect(headers).toMatchObject({
      'x-amz-object-lock-mode': 'COMPLIANCE',
      'x-amz-sdk-checksum-algorithm': 'CRC32',
      'x-amz-checksum-crc32': Buffer.from('cbf43926', 'hex').toString('base64'),
    });
    const untilMs = Date.parse(`${headers['x-amz-object-lock-retain-until-date']}`);
    expect((untilMs - Date.now()) / 86_400_000).toBeCloseTo(10, 1);
  }
  expect(requests.map(({ headers }) => `${Object.keys(headers)}`.includes('lock'))).toEqual(
    Array(6).fill(false),
  );
});
