import { basename, dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { filesIn, importsOf, SOURCES, textOf } from './source-files.js';

function offences(from: RegExp, forbidden: RegExp): string[] {
  const files = SOURCES.filter((file) => from.test(file));
  expect(files).not.toEqual([]);
  return files.flatMap((file) =>
    importsOf(file)
      .filter((target) => forbidden.test(target))
      .map((target) => `${file} imports ${target}`),
  );
}

/** What loading a file loads, leaving out types and imports made on demand. */
function loadedBy(file: string, loaded = new Set<string>()): Set<string> {
  for (const target of importsOf(file, /^(?:import|export) (?!type )[^;]*?from '([^']+)'/gm)) {
    if (loaded.has(target)) continue;
    loaded.add(target);
    if (SOURCES.includes(target)) loadedBy(target, loaded);
  }
  return loaded;
}

describe('imports', () => {
  it('point inward', () => {
    expect(offences(/^core\//, /^(cli|lambdas|infra|eval|test)\/|aws|duckdb/)).toEqual([]);
    expect(offences(/^lambdas\//, /^(cli|infra|eval|test)\/|^aws-cdk|duckdb/)).toEqual([]);
    expect(offences(/^infra\//, /^(cli|test)\/|duckdb/)).toEqual([]);
    expect(offences(/^cli\//, /^(infra|test)\/|^aws-cdk/)).toEqual([]);
    expect(offences(/^eval\//, /^test\//)).toEqual([]);
  });

  it('take nothing from the eval into the product but the demo', () => {
    expect(offences(/^(core|cli|lambdas|infra)\//, /^eval\/(?!demo\/)/)).toEqual([]);
  });

  it('leave the writing of state to its transitions', () => {
    expect(offences(/^(?!core\/storage\/)/, /^core\/storage\/writable/)).toEqual([]);
    const bypass = /Object\.assign\((context\.)?(state|company|table|run)\b/;
    const steps = SOURCES.filter((file) => /^core\/(?!storage\/)/.test(file));
    expect(steps.filter((file) => bypass.test(textOf(file)))).toEqual([]);
  });

  it('leave the environment to the laptop and to AWS', () => {
    const core = SOURCES.filter((file) => file.startsWith('core/'));
    expect(core.filter((file) => textOf(file).includes('process.env'))).toEqual([]);
  });

  it("keep the product's parsing, typing and hashing out of the fake sources and the scorer", () => {
    const oracles = /^eval\/(plant|erp|odata|score)\//;
    expect(
      offences(oracles, /^core\/(source|schema|pipeline)\/|^core\/base\/(json|digest)/),
    ).toEqual([]);
  });

  it('start the CLI and the library without the CDK, the AWS SDK or DuckDB', () => {
    for (const entry of ['cli/main.ts', 'cli/index.ts']) {
      const loaded = [...loadedBy(entry)];
      expect(loaded).toContain('core/base/errors.ts');
      expect(loaded.filter((target) => /^(@aws|aws-cdk|@duckdb)/.test(target))).toEqual([]);
    }
  });

  it('reach every file of SQL', () => {
    const templates = filesIn('sql', '.sql');
    const users = [...SOURCES, ...templates].map(textOf).join();
    const unused = templates.filter((file) => {
      const name = file.replace(/^sql\/(athena\/|duckdb\/)?|\.sql$/g, '');
      const isComposed =
        users.includes(`\`${dirname(name)}/\${`) && users.includes(`'${basename(name)}'`);
      return (
        !isComposed &&
        ![`'${name}'`, `{{> ${name}}}`, `#sql/${name}.sql`].some((use) => users.includes(use))
      );
    });
    expect(unused).toEqual([]);
  });
});
