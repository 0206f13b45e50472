import type { CommitRecord } from './commit-log.js';

/** Takes each record in turn. Anyone can append one, so it tells which change how the close is read. */
export function revisionWatch() {
  let before: string[] = [];
  return (entry: CommitRecord, closeRecord: number | undefined): boolean => {
    const schema = 'schema' in entry ? entry.schema : undefined;
    const labels = schema
      ? [schema.key, ...schema.columns.map(({ name, source, names }) => [name, source, names])].map(
          (label) => JSON.stringify(label),
        )
      : before;
    const isRenamed = before.some((label, at) => label !== labels[at]);
    before = closeRecord === undefined ? labels : labels.slice(0, before.length);
    const redated = Object.keys(('timesMs' in entry && entry.timesMs) || {}).map(Number);
    return (
      closeRecord !== undefined && (isRenamed || redated.some((number) => number <= closeRecord))
    );
  };
}
