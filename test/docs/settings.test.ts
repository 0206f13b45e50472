import { describe, expect, it } from 'vitest';
import { parse, parseDocument, visit } from 'yaml';
import { resolveSettings } from '../../core/settings/parse.js';
import { codeBlocks, mentionedCommands, textOf } from './examples.js';

const schema = JSON.parse(textOf('truecopy.schema.json'));

/** An example shows only what it is about. This is the rest of a file. */
function completed(example: any) {
  const isRest = /"rest":/.test(JSON.stringify(example));
  const protocol = example.source?.preset ? {} : { protocol: isRest ? 'rest' : 'odata-v4' };
  return {
    name: 'erp',
    entities: { Orders: {} },
    ...example,
    source: { url: 'https://erp.example.com/odata', ...protocol, ...example.source },
  };
}

function namesIn(node: any): string[] {
  if (typeof node !== 'object' || node === null) return [];
  return [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(namesIn)];
}

/** From the syntax tree, since a `yml` block shows alternatives under one repeated key. */
function keysIn(example: string): string[] {
  const keys: string[] = [];
  visit(parseDocument(example), { Pair: (_, { key }) => void keys.push(String(key)) });
  return keys;
}

/** A span names a setting as `name`, as `a.name` or as `name: value`, but not as a word of a command. */
function settingsIn(span: string): string[] {
  const paths = /^[\w.]+$/.test(span)
    ? [span]
    : (span.match(/(?<=^|[{,] )[\w.]+(?=:( |$))/g) ?? []);
  return paths.flatMap((path) => path.split('.'));
}

describe("the manual's settings", () => {
  it.each(codeBlocks('yaml'))('load: $page, example %#', ({ page, text }) => {
    expect(resolveSettings(completed(parse(text)), page).entities).not.toEqual([]);
  });

  it('leave none out', () => {
    const shownAsCode = new Set([
      ...mentionedCommands().flatMap(settingsIn),
      ...[...codeBlocks('yaml'), ...codeBlocks('yml')].flatMap(({ text }) => keysIn(text)),
    ]);
    expect(namesIn(schema).length).toBeGreaterThan(50);
    expect([...new Set(namesIn(schema))].filter((name) => !shownAsCode.has(name))).toEqual([]);
  });
});
