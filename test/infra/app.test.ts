import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { scratchFolder, start } from '../cli/support.js';
import { scriptedAws } from '../lambdas/adapters/scripted-aws.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const json = (file: string) => JSON.parse(readFileSync(file, 'utf8'));

/** The real CDK command, in the checkout, where AWS turns every call down. */
async function cdkSynth(entityCount: number, more: object, ...args: string[]) {
  const folder = await scratchFolder();
  const out = join(folder, 'cdk.out');
  const entities = Object.fromEntries(
    Array.from({ length: entityCount }, (_, n) => [`Sales_Order_Line_${n}`, { stamp: 'Modified' }]),
  );
  const source = { url: 'https://erp.example.com/odata', protocol: 'odata-v4' };
  const config = join(folder, 'my erp.yaml');
  writeFileSync(config, stringify({ name: 'erp', source, entities, ...more }));
  const { endpoint } = await scriptedAws(() => ({ status: 403 }));
  const env = {
    ...process.env,
    AWS_ENDPOINT_URL: endpoint,
    CDK_HOME: folder,
    // As the CDK sets it where it finds credentials.
    CDK_DEFAULT_ACCOUNT: '123456789012',
    CDK_DISABLE_VERSION_CHECK: 'true',
  };
  const cdk = (...words: string[]) =>
    start(ROOT, [process.execPath, 'node_modules/aws-cdk/bin/cdk', ...words], { env }).ended;
  return {
    out,
    cdk,
    ...(await cdk('synth', '--quiet', '-o', out, '-c', `config=${config}`, ...args)),
  };
}

describe('cdk synth', () => {
  it("works with no account, passes the CDK's template check, and warns of a missing email", async () => {
    const { code, stdout, stderr, out } = await cdkSynth(1, {});
    expect(code, stderr).toBe(0);
    expect(stdout + stderr).toContain('Nobody will hear of a failed run');
    expect(stderr).not.toContain('deprecated');
    const reports = json(join(out, 'validation-report.json')).pluginReports;
    expect(reports.filter(({ pluginName }) => /CloudFormation/.test(pluginName))).toEqual([]);
  });

  it("replaces and deletes nothing of the last release's stacks, by the CDK's own diff, even to lock raw", async () => {
    const { out, cdk } = await cdkSynth(
      1,
      { alerts: { email: 'data@example.com' } },
      ...['--no-validation', '-c', 'rawLock=Compliance', '-c', 'rawLockDays=3650'],
    );
    expect(readFileSync(join(out, 'truecopy-erp-storage.template.json'), 'utf8')).toContain(
      'compliance 3650',
    );
    for (const stack of ['truecopy-erp-storage', 'truecopy-erp-pipeline']) {
      const released = join(out, `${stack}.released.json`);
      const packed = readFileSync(new URL(`released/${stack}.json.gz`, import.meta.url));
      writeFileSync(released, gunzipSync(packed));
      const against = ['--app', out, '--template', released, '--fail-on', 'destructive'];
      const { code, stdout, stderr } = await cdk('diff', '--exclusively', stack, ...against);
      expect([code, stdout + stderr]).toEqual([0, expect.stringContaining('[~] AWS::')]);
    }
  });

  it('gives the functions the settings of 100 entities whole, outside the environment', async () => {
    const { code, stderr, out } = await cdkSynth(100, {}, '--no-validation');
    expect(code, stderr).toBe(0);
    const { Resources } = json(join(out, 'truecopy-erp-pipeline.template.json'));
    const functions = Object.values<any>(Resources).filter(({ Type }) => /::Function$/.test(Type));
    expect(functions).toHaveLength(3);
    for (const { Properties } of functions) {
      const asset = join(out, `asset.${Properties.Code.S3Key.replace('.zip', '')}`);
      expect(json(join(asset, 'settings.json')).entities).toHaveLength(100);
      expect(readdirSync(asset)).toEqual(['index.mjs', 'package.json', 'settings.json', 'sql']);
      expect(readFileSync(join(asset, 'index.mjs'), 'utf8').includes('@duckdb')).toBe(false);
      expect(JSON.stringify(Properties.Environment).length).toBeLessThan(1000);
    }
  });

  it.each([
    [{ config: 'nowhere.yaml' }, 'Could not read the settings file nowhere.yaml'],
    [{ demo: 'yes' }, 'Write -c demo=true or -c demo=false'],
    [{ paused: '1' }, 'Write -c paused=true or -c paused=false'],
    [{ encryptionkey: 'arn:' }, 'takes no -c encryptionkey. Did you mean encryptionKey?'],
    [{ rawLock: 'governance' }, 'together with -c rawLockDays'],
    [{ scanLimitGb: '0' }, 'scanLimitGb must be a number of at least 0.01'],
    [{ extractMemoryMb: '2' }, 'extractMemoryMb is 2, and Lambda takes a whole number from 128'],
    [{ encryptionKey: 'alias/erp' }, 'not an alias or a bare id. It is "alias/erp"'],
  ])('explains %j without a stack trace', async (context, message) => {
    const folder = await scratchFolder();
    const source = { url: 'https://erp.example.com/odata', protocol: 'odata-v4' };
    writeFileSync(
      join(folder, 'truecopy.yaml'),
      stringify({ name: 'erp', source, entities: { Orders: {} } }),
    );
    const env = { CDK_CONTEXT_JSON: JSON.stringify(context) };
    const app = [process.execPath, join(ROOT, 'dist/infra/app.js')];
    const { code, stderr } = await start(folder, app, { env }).ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).not.toContain('    at ');
  });
});
