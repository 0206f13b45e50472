import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const sources = ['core', 'cli', 'lambdas', 'infra', 'eval'].flatMap((folder) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(folder, name)),
);
const textOf = (file: string) => readFileSync(join(ROOT, file), 'utf8');

/** Packages by name, and our own files by their path from the root. */
function importsOf(file: string, pattern = /(?:from |import\()'([^']+)'/g): string[] {
  return [...textOf(file).matchAll(pattern)].map(([, target]) =>
    target.startsWith('.')
      ? relative(ROOT, join(ROOT, dirname(file), target)).replace(/\.js$/, '.ts')
      : target,
  );
}

function offences(from: RegExp, forbidden: RegExp): string[] {
  const files = sources.filter((file) => from.test(file));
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
    if (sources.includes(target)) loadedBy(target, loaded);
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

  it('leave the environment to the homes', () => {
    const core = sources.filter((file) => file.startsWith('core/'));
    expect(core.filter((file) => textOf(file).includes('process.env'))).toEqual([]);
  });

  it("keep the product's parsing, typing and hashing out of the fake sources and the scorer", () => {
    const oracles = /^eval\/(plant|erp|score)\//;
    expect(offences(oracles, /^core\/(source|schema|stage)\//)).toEqual([]);
  });

  it('start the CLI and the library without the CDK, the AWS SDK or DuckDB', () => {
    for (const entry of ['cli/main.ts', 'cli/index.ts']) {
      const loaded = [...loadedBy(entry)];
      expect(loaded).toContain('core/base/errors.ts');
      expect(loaded.filter((target) => /^(@aws|aws-cdk|@duckdb)/.test(target))).toEqual([]);
    }
  });

  it('reach every file of SQL', () => {
    const templates = readdirSync(join(ROOT, 'sql'), { recursive: true, encoding: 'utf8' }).filter(
      (name) => name.endsWith('.sql'),
    );
    const users = [...sources, ...templates.map((name) => join('sql', name))].map(textOf).join();
    const unused = templates.filter((name) => !users.includes(name.replace(/^.*\/|\.sql$/g, '')));
    expect(unused).toEqual([]);
  });
});
