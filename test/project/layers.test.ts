import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { importsOf, PRODUCT, SOURCES, textOf } from './source-files.js';

/** From the bottom up. Each imports only those before it. */
const LAYERS = [
  'base',
  'schema',
  'settings',
  'storage',
  'source',
  'warehouse',
  'pipeline',
  'verify',
  'periods',
  'monitor',
  'run',
  'setup',
];
/** The files that all stages share come first. */
const STAGES = [
  '1-read',
  '2-plan',
  '3-confirm',
  '4-merge',
  '5-audit',
  '6-record',
  '7-publish',
  'upkeep',
];

type Edge = readonly [from: string, to: string];

const EDGES = SOURCES.flatMap((file) =>
  importsOf(file).flatMap((target): Edge[] => (SOURCES.includes(target) ? [[file, target]] : [])),
);

const partOf = (file: string, folder: string) => file.slice(folder.length).split('/')[0];

function upward(folder: string, order: readonly string[]): Edge[] {
  const rank = (file: string) => order.indexOf(partOf(file, folder));
  const inside = EDGES.filter((edge) => edge.every((file) => file.startsWith(folder)));
  expect(inside.length).toBeGreaterThan(100);
  return inside.filter(([from, to]) => rank(to) > rank(from));
}

/** The first way that leads from one of `starts` back to itself. */
function cycleAmong(edges: readonly Edge[], starts: readonly string[]): string[] | undefined {
  const targets = new Map<string, Set<string>>();
  for (const [from, to] of edges) targets.set(from, (targets.get(from) ?? new Set()).add(to));
  for (const start of new Set(starts)) {
    const ways = new Map([[start, [start]]]);
    for (const [node, way] of ways) {
      for (const next of targets.get(node) ?? []) {
        if (next === start) return [...way, next];
        if (!ways.has(next)) ways.set(next, [...way, next]);
      }
    }
  }
  return undefined;
}

describe('core', () => {
  const core = SOURCES.filter((file) => file.startsWith('core/'));
  const partsIn = (folder: string) =>
    new Set(core.filter((file) => file.startsWith(folder)).map((file) => partOf(file, folder)));

  it('holds its twelve layers and nothing else', () => {
    expect(partsIn('core/')).toEqual(new Set(LAYERS));
    expect(LAYERS.length).toBeLessThanOrEqual(12);
    expect([...partsIn('core/pipeline/')].filter((part) => !part.endsWith('.ts')).sort()).toEqual(
      STAGES,
    );
  });

  it('imports only downwards', () => {
    expect(upward('core/', LAYERS)).toEqual([]);
    expect(upward('core/pipeline/', STAGES)).toEqual([]);
  });

  it('is drawn in that order in the manual', () => {
    const drawn = textOf('docs/architecture.md').match(/(?<=^ {2})[a-z]+(?=\/ )/gm);
    expect(drawn).toEqual(LAYERS.toReversed());
  });
});

describe('the product', () => {
  it('gives each exported name one meaning', () => {
    const declared = /(?<=^export (?:async )?(?:function\*?|const|class|interface|type) )\w+/gm;
    const names = PRODUCT.flatMap((file) => textOf(file).match(declared) ?? []).filter(
      (name) => name !== 'handler',
    );
    expect(names.filter((name, at) => names.indexOf(name) < at)).toEqual([]);
  });

  it('has no cycle among its files', () => {
    expect(cycleAmong(EDGES, PRODUCT)).toBeUndefined();
  });

  it('has no cycle among its folders, at any depth', () => {
    const edges = EDGES.map(([from, to]): Edge => [dirname(from), dirname(to)]);
    const between = edges.filter(([from, to]) => from !== to);
    expect(cycleAmong(between, PRODUCT.map(dirname))).toBeUndefined();
  });

  it('would be found to have one', () => {
    const [from, to] = EDGES[0];
    expect(cycleAmong([...EDGES, [to, from]], PRODUCT)).toEqual(expect.arrayContaining([from, to]));
  });
});
