export const GUARDS = [
  'token-renewal',
  'backoff',
  'source-clock',
  'overlap',
  'nightly-sweep',
  'key-paging',
  'ask-once-more',
  'count-check',
  'preflight',
  'delete-cap',
  'confirm',
  'control-key',
  'audit',
  'lease',
] as const;

/** What is checked of a source's word: that a read was whole, a lookup's answer, and each value. */
export const PROOFS = ['read-evidence', 'lookup-evidence', 'value-evidence'] as const;

/** `storage-checks`: that our own raw, state, tables and clock agree. */
export type Guard = (typeof GUARDS | typeof PROOFS)[number] | 'storage-checks';

export function isGuarded(
  ports: { readonly withoutGuards?: ReadonlySet<Guard> },
  guard: Guard,
): boolean {
  return !ports.withoutGuards?.has(guard);
}
