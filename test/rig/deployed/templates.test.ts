import { execFile, spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { scratchFolder } from '../../cli/support.js';
import { range } from '../../support/scenario.js';
import { EVERY_SETTING, everyProp } from './every-prop.js';
import { NODE_24, RIG_CACHE } from './functions.js';
import { synthesize as synthesizeHere } from './synth.js';

const APP = fileURLToPath(new URL('../../../dist/infra/app.js', import.meta.url));

/** Runs the built CDK app, as `cdk synth` does. */
async function synthesize(folder: string, written: object, context: object) {
  const config = join(folder, 'truecopy.yaml');
  const assembly = join(folder, 'cdk.out');
  writeFileSync(config, stringify(written));
  const env = { CDK_OUTDIR: assembly, CDK_CONTEXT_JSON: JSON.stringify({ config, ...context }) };
  await promisify(execFile)(process.execPath, [APP], { env: { ...process.env, ...env } });
  const files = readdirSync(assembly).filter((file) => file.endsWith('.template.json'));
  return { assembly, templateFiles: files.map((file) => join(assembly, file)) };
}

/** conda-forge's launcher for cfn-lint is broken. W3005 is a DependsOn that the CDK writes needlessly. */
function cfnLint(files: string[]) {
  const args = ['-c', 'from cfnlint.runner import main; main()', '-i', 'W3005', '-t', ...files];
  const { status, stdout, stderr } = spawnSync(join(RIG_CACHE, 'cfn-lint/bin/python'), args);
  return { status, output: `${stdout}${stderr}`.trim() };
}

const settingsWith = (count: number) => ({
  name: 'erp',
  source: { url: 'http://127.0.0.1/odata', protocol: 'odata-v4', auth: { type: 'basic' } },
  alerts: { email: 'data@example.com' },
  entities: Object.fromEntries(range(1, count).map((n) => [`Entity${n}`, {}])),
});

it.each([
  ['1 entity', 1, {}, 2, 3],
  ['100 entities', 100, {}, 2, 3],
  ['the demo ERP', 1, { demo: true }, 1, 1],
])(
  'passes cfn-lint, with bundles that load on Node 24: %s',
  async (_, entities, context, stacks, bundles) => {
    const { assembly, templateFiles } = await synthesize(
      await scratchFolder(),
      settingsWith(entities),
      context,
    );
    expect(templateFiles).toHaveLength(stacks);
    expect(cfnLint(templateFiles)).toEqual({ status: 0, output: '' });

    const load = "console.log(process.version, typeof (await import('./index.mjs')).handler)";
    const env = { ...process.env, TRUECOPY_BUCKET: 'bucket' };
    const loaded = readdirSync(assembly)
      .filter((name) => name.startsWith('asset.'))
      .map((name) =>
        spawnSync(NODE_24, ['--input-type=module', '-e', load], { cwd: join(assembly, name), env }),
      )
      .map(({ stdout, stderr }) => `${stdout}${stderr}`);
    expect(loaded).toEqual(Array(bundles).fill(expect.stringMatching(/^v24\.\S+ function\n$/)));
  },
);

const LOCKED = { rawLock: { mode: 'compliance', days: 3650 } } as const;

it.each([{ throwaway: true }, LOCKED])(
  'passes cfn-lint with every prop on, and %j',
  async (more) => {
    const written = { ...settingsWith(1), ...EVERY_SETTING };
    const props = { ...everyProp(), ...more };
    const { assembly } = synthesizeHere(await scratchFolder(), written, props);
    const files = ['storage', 'pipeline'].map((stack) =>
      join(assembly, `truecopy-erp-${stack}.template.json`),
    );
    expect(cfnLint(files)).toEqual({ status: 0, output: '' });
  },
);

it('would hear of a bad template from cfn-lint', async () => {
  const file = join(await scratchFolder(), 'bad.json');
  writeFileSync(
    file,
    '{"Resources":{"Data":{"Type":"AWS::S3::Bucket","Properties":{"Colour":"red"}}}}',
  );
  expect(cfnLint([file])).toEqual({ status: 2, output: expect.stringContaining('Colour') });
});
