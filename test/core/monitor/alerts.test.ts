import { describe, expect, it } from 'vitest';
import { folderState } from '../../../cli/laptop/folder-store.js';
import { alertOnce } from '../../../core/monitor/alerts/alert-once.js';
import { type Alert, composeAlert } from '../../../core/monitor/alerts/compose.js';
import { scratchFolder } from '../../cli/support.js';
import { FakeClock, HOUR_MS } from '../../support/fake-clock.js';

const outcome = (entity: string, verdict: string, code?: string, message = 'Why.'): any => ({
  entity,
  verdict,
  problems: code ? [{ code, message }] : [],
});
const down = outcome('Orders', 'failed', 'source-failed');

async function openAlerts() {
  const store = folderState(await scratchFolder());
  const calls: string[] = [];
  const state: typeof store = {
    read: (key) => (calls.push('read') ? store.read(key) : Promise.reject()),
    write: (...args) => (calls.push('write') ? store.write(...args) : Promise.reject()),
  };
  const clock = new FakeClock();
  const sent: Alert[] = [];
  const ports: any = { state, clock, log() {} };
  const run = (outcomes: any[], send = async (alert: Alert) => void sent.push(alert)) => {
    clock.advance(HOUR_MS);
    return alertOnce({ name: 'erp', runId: 'r1', outcomes }, ports, send);
  };
  return { run, sent, calls, store };
}

describe('when to alert', () => {
  it('touches nothing after a good run or an overlapping one', async () => {
    const { run, sent, calls } = await openAlerts();
    await run([outcome('Orders', 'ok'), outcome('Jobs', 'skipped', 'entity-held')]);
    expect([sent, calls]).toEqual([[], []]);
  });

  it('tells of a lasting condition once a day, though its wording changes', async () => {
    const { run, sent, calls } = await openAlerts();
    for (let hour = 0; hour < 72; hour++) {
      await run([outcome('Orders', 'degraded', 'dead-letters', `${hour} rows.`)]);
    }
    expect(sent.map(({ body }) => /\d+ rows/.exec(body)?.[0])).toEqual([
      '0 rows',
      '24 rows',
      '48 rows',
    ]);
    expect(calls.filter((call) => call === 'write')).toHaveLength(3);
  });

  it('is no louder about one that comes and goes', async () => {
    const { run, sent } = await openAlerts();
    for (let hour = 0; hour < 24; hour++) await run(hour % 2 ? [] : [down]);
    expect(sent).toHaveLength(1);
  });

  it('tells at once of another entity or another cause, and only of that', async () => {
    const { run, sent } = await openAlerts();
    await run([down]);
    await run([down, outcome('Jobs', 'failed', 'source-failed')]);
    await run([outcome('Orders', 'refused', 'deletes-refused')]);
    await run([down]);
    expect(sent.map(({ subject }) => subject)).toEqual([
      'Truecopy erp failed: Orders',
      'Truecopy erp failed: Jobs',
      'Truecopy erp refused: Orders',
    ]);
  });

  it('tries again after an alert that could not be sent', async () => {
    const { run, sent } = await openAlerts();
    await expect(run([down], () => Promise.reject(new Error('SNS')))).rejects.toThrow('SNS');
    await run([down]);
    expect(sent).toHaveLength(1);
  });

  it('forgets neither of two runs that report together', async () => {
    const { run, sent } = await openAlerts();
    const jobs = outcome('Jobs', 'failed', 'source-failed');
    await Promise.all([run([down]), run([jobs])]);
    await run([down, jobs]);
    expect(sent).toHaveLength(2);
  });

  it('is not silenced by damage to its own state', async () => {
    const { run, sent, store } = await openAlerts();
    await store.write('state/alerts.json', '{"sentAt', undefined);
    await run([down]);
    await run([down]);
    expect(sent).toHaveLength(1);
  });
});

describe('the email', () => {
  const condition = (entity: string, verdict: any, code: any, message: string) => ({
    entity,
    verdict,
    code,
    message,
  });

  it('names entity, cause and runbook entry, worst first, and says a shared cause once', () => {
    const { subject, body } = composeAlert('erp', 'r1', [
      condition('Parts', 'degraded', 'dead-letters', 'One row has no date.'),
      condition('Orders', 'failed', 'sign-in-failed', 'No secret.'),
      condition('Jobs', 'failed', 'sign-in-failed', 'No secret.'),
    ]);
    expect(subject).toBe('Truecopy erp failed: Orders, Jobs, Parts');
    expect(body.split('\n\n').slice(0, 3)).toEqual([
      'Run r1 of erp needs a look.',
      'Orders, Jobs: failed (sign-in-failed)\nNo secret.\nRunbook: docs/runbook.md#sign-in-failed in the truecopy package.',
      'Parts: degraded (dead-letters)\nOne row has no date.\nRunbook: docs/runbook.md#dead-letters in the truecopy package.',
    ]);
  });

  it('gives commands that reach the deployment when pasted', () => {
    const message = 'Run `truecopy approve Orders`, then `truecopy sync --aws`.';
    const { body } = composeAlert('erp', 'r1', [condition('Orders', 'refused', 'x', message)]);
    expect(body).toContain('Run `truecopy approve Orders --aws`, then `truecopy sync --aws`.');
  });

  it("keeps within SNS's limits whatever the names and messages", () => {
    const conditions = Array.from({ length: 300 }, (_, n) =>
      condition(`Заказы\n${n}`, 'failed', 'source-failed', `${n} ${'😀'.repeat(9000)}`),
    );
    const { subject, body } = composeAlert('erp', 'r1', conditions);
    expect(subject).toMatch(/^[ -~]{1,99}$/);
    expect(Buffer.byteLength(body)).toBeLessThan(256 * 1024);
    expect(body.isWellFormed()).toBe(true);
    expect(body).toMatch(/\d+ more did not fit/);
  });
});
