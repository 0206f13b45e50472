import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export const textOf = (file: string) => readFileSync(join(ROOT, file), 'utf8');

export function filesIn(folder: string, extension: string): string[] {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));
}

export const PRODUCT = ['core', 'cli', 'lambdas', 'infra'].flatMap((top) => filesIn(top, '.ts'));
export const SOURCES = [...PRODUCT, ...filesIn('eval', '.ts')];

/** Packages by name, and our own files by their path from the root. Types and `import()` count. */
export function importsOf(
  file: string,
  pattern = /(?:from |import |import\(\s*)'([^']+)'/g,
): string[] {
  return [...textOf(file).matchAll(pattern)].map(([, target]) =>
    target.startsWith('.')
      ? relative(ROOT, join(ROOT, dirname(file), target)).replace(/\.js$/, '.ts')
      : target,
  );
}
