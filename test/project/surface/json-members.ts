/** The path and type of each member, over all the documents that one command printed. */
export function jsonMembers(documents: unknown[]): string[] {
  const leaves = documents.flatMap((document) => leavesOf(document, ''));
  const filled = leaves.filter(({ type }) => type !== 'empty');
  // Whether a member is also empty somewhere can depend on the time of day.
  const isNeverFilled = (path: string) =>
    !filled.some((leaf) => leaf.path.startsWith(path) && !/^\w/.test(leaf.path.slice(path.length)));
  return leaves
    .filter(({ path, type }) => type !== 'empty' || isNeverFilled(path))
    .map(({ path, type }) => (type === 'empty' ? path : `${path}: ${type}`));
}

function leavesOf(value: unknown, path: string): { path: string; type: string }[] {
  if (typeof value !== 'object') return [{ path, type: typeof value }];
  const members = Object.entries(value ?? {});
  if (members.length === 0) return [{ path, type: 'empty' }];
  return members.flatMap(([name, member]) =>
    leavesOf(member, Array.isArray(value) ? `${path}[]` : `${path}.${name}`),
  );
}
