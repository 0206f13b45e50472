/** State is read-only to the steps. This is for the transitions in storage/, and for nothing else. */
export function writable<T>(stored: T): { -readonly [Name in keyof T]: T[Name] } {
  return stored;
}
