/**
 * Whoever can write raw can also recompute its chain, so the heads must be kept where they cannot.
 * Undefined where no entity has one yet. `options` point the command at the copy.
 */
export function keepTheHeads(
  heads: readonly (string | null | undefined)[],
  what: string,
  options = '',
): string | undefined {
  const known = heads.filter(Boolean);
  if (known.length === 0) return undefined;
  return (
    `Keep ${what} outside the copy. On any later day, this command shows that nothing stored until now was changed:\n` +
    `truecopy integrity --head ${known.join(',')}${options}`
  );
}
