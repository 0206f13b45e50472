/** `ObjectStore.folders`, for a store in memory. */
export function foldersAmong(keys: Iterable<string>, prefix: string): string[] {
  const below = [...keys].filter(
    (key) => key.startsWith(prefix) && key.includes('/', prefix.length),
  );
  return [
    ...new Set(below.map((key) => key.slice(prefix.length, key.indexOf('/', prefix.length)))),
  ];
}
