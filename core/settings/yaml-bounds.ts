import { isAlias, isCollection, isNode, isPair, isScalar, type Node } from 'yaml';
import type { FieldPath } from './faults.js';

/** More than the largest ERP has entity sets, or a set has properties. */
const MAX_ITEMS = 10_000;
const MAX_NAMES = 50_000;
const MAX_ALIASES = 1000;
const MAX_DEPTH = 64;
/** With each alias written out. A file of the largest size that has none cannot reach it. */
const MAX_VALUES = 2_000_000;

interface Excess {
  readonly path: FieldPath;
  readonly offset: number | undefined;
  readonly message: string;
}

/**
 * What would make the later checks take minutes or never end, found in one pass. Names that are
 * written twice are found here too, since the parser would compare each with all before it.
 */
export function excessesIn(root: unknown): Excess[] {
  const found: Excess[] = [];
  /** How many values each anchor stands for. Undefined until its end is reached. */
  const anchors = new Map<string, { values?: number }>();
  let aliases = 0;
  let allNames = 0;
  const refuse = (path: FieldPath, node: Node, message: string) => {
    found.push({ path, offset: node.range?.[0], message });
    return 1;
  };

  function valuesIn(node: unknown, path: FieldPath): number {
    if (!isNode(node)) return 1;
    if (isAlias(node)) {
      if (++aliases === MAX_ALIASES + 1) return refuse([], node, 'use at most 1,000 aliases');
      const anchor = anchors.get(node.source) ?? { values: 1 };
      const endless = `the alias *${node.source} stands inside its own anchor, so it has no end. Write the value out`;
      return anchor.values ?? refuse(path, node, endless);
    }
    const anchor: { values?: number } = {};
    if (node.anchor) anchors.set(node.anchor, anchor);
    anchor.values = isCollection(node) ? valuesInItems(node, node.items, path) : 1;
    if (anchor.values > MAX_VALUES)
      anchor.values = refuse(path, node, 'its aliases repeat too much');
    return anchor.values;
  }

  function valuesInItems(node: Node, items: readonly unknown[], path: FieldPath): number {
    if (path.length >= MAX_DEPTH) return refuse([], node, `nest at most ${MAX_DEPTH} levels`);
    if (items.length > MAX_ITEMS) {
      const count = items.length.toLocaleString('en-US');
      return refuse(path, node, `this has ${count} entries, and may have 10,000 at most`);
    }
    const names = new Set<unknown>();
    return items.reduce((sum: number, item, index) => {
      if (!isPair(item)) return sum + valuesIn(item, [...path, index]);
      const { key, value } = item;
      if (++allNames === MAX_NAMES + 1) refuse([], node, 'write at most 50,000 names in all');
      if (isScalar(key) && names.size === names.add(key.value).size) {
        refuse([], key, 'this name is written twice in the same block. Keep one of them');
      }
      return sum + valuesIn(value, [...path, `${key}`]);
    }, 1);
  }

  valuesIn(root, []);
  return found;
}
