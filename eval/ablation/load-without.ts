import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import type { Plugin } from 'esbuild';
import { CUTS, type Cut, type Guard } from './guards.js';

const require = createRequire(import.meta.url);
const ROOT = dirname(require.resolve('#package'));

const loaded = new Map<string, Promise<unknown>>();

/** A module of the eval, with a copy of the whole pipeline from whose source the guards are cut. */
export function loadWithout<Module>(guards: readonly Guard[], entry: string): Promise<Module> {
  const key = [entry, ...guards].join();
  if (!loaded.has(key)) loaded.set(key, bundle(guards, entry));
  return loaded.get(key) as Promise<Module>;
}

/** Throws unless the code is there exactly once, so that no cut can miss in silence. */
export function applyCut(source: string, [file, code, replacement]: Cut): string {
  const pattern = code.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/\s+/g, '\\s+');
  const pieces = source.split(new RegExp(pattern));
  if (pieces.length === 2) return pieces.join(replacement);
  throw new Error(`${file} must hold \`${code}\` once. Update eval/ablation/guards.ts.`);
}

async function bundle(guards: readonly Guard[], entry: string): Promise<unknown> {
  const { build } = await import('esbuild');
  const cuts = [...new Set(guards.flatMap((guard): readonly Cut[] => CUTS[guard]))];
  // Inside the package, where its imports and its SQL resolve.
  const outfile = join(ROOT, 'eval-results', `${randomUUID()}.mjs`);
  try {
    await build({
      entryPoints: [join(ROOT, entry)],
      outfile,
      bundle: true,
      format: 'esm',
      platform: 'node',
      packages: 'external',
      logLevel: 'error',
      plugins: [cutting(cuts)],
    });
    return require(outfile);
  } finally {
    rmSync(outfile, { force: true });
  }
}

function cutting(cuts: readonly Cut[]): Plugin {
  const contentsOf = (path: string) =>
    cuts
      .filter(([file]) => file === relative(ROOT, path))
      .reduce(applyCut, readFileSync(path, 'utf8'));
  return {
    name: 'cuts',
    setup: (build) =>
      build.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
        contents: contentsOf(path),
        loader: 'ts',
      })),
  };
}
