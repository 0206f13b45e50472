import { expect, it } from 'vitest';
import { SettingsError } from '../../../core/base/errors.js';
import { parseSettings } from '../../../core/settings/parse.js';
import { readAssignments } from '../../../core/settings/yaml.js';

const HEAD = 'name: erp\nsource: { url: https://erp.example.com, protocol: odata-v4 }\n';
const parse = (text: string) => parseSettings(Buffer.from(HEAD + text), 'truecopy.yaml');
const each = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at)).join('');

it.each([
  [
    'too many names',
    `entities:\n${each(10_001, (at) => `  E${at}:\n`)}`,
    'entities: this has 10,001',
  ],
  ['too long a list', `entities: { A: { select: [${'a,'.repeat(10_001)}] } }`, 'select: this has'],
  ['an alias in its own anchor', 'entities: &all\n  A: *all', ':4: entities.A: the alias *all'],
  ['a merge of its own anchor', 'entities:\n  A: &a\n    <<: *a', 'inside its own anchor'],
  ['a list in itself', 'entities: { A: { select: &s [*s] } }', 'inside its own anchor'],
  ['too many aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`, 'at most 1,000 aliases'],
  [
    'merges of merges',
    `a0: &a0 { x: 1 }\n${each(40, (at) => `a${at + 1}: &a${at + 1} { <<: [*a${at}, *a${at}] }\n`)}`,
    'repeat too much',
  ],
  ['endless brackets', `entities: ${'['.repeat(5000)}`, 'nested too deeply'],
  ['too many levels', `entities: ${'{ a: '.repeat(70)}1${' }'.repeat(70)}`, 'at most 64 levels'],
])('refuses %s', (_, text, message) => {
  expect(() => parse(text)).toThrow(SettingsError);
  expect(() => parse(text)).toThrow(message);
});

it('takes an anchor that is defined again, and refuses an endless --set', () => {
  const { entities } = parse('entities:\n  A: &a { filter: &a x, path: *a }');
  expect(entities[0].path).toBe('x');
  expect(() => readAssignments(['query=&q { a: *q }'])).toThrow('inside its own anchor');
});
