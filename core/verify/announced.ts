import { keyText } from '../schema/keys.js';
import type { Column } from '../schema/types.js';
import { layout } from '../storage/layout.js';
import { listsCandidates } from '../storage/read/kinds.js';
import { listsParents, type OpenRead } from '../storage/read/open-read.js';
import { readStaged } from '../storage/staged-files.js';
import type { VerifyContext } from './context.js';
import type { Finding } from './judge.js';

/**
 * Tells which findings the next sync will hear of, though they carry no new stamp: the rows under a
 * parent that changed, those on the source's list of deleted rows, and those that left the filter.
 */
export async function announcementTest(
  context: VerifyContext,
  allFindings: () => AsyncIterable<Finding>,
): Promise<(finding: Finding) => boolean> {
  const tests: ((finding: Finding) => boolean)[] = [];
  for (const preview of context.part.previews) {
    const hintOf = listedKeyReader(context, preview);
    const wanted = new Set<string | undefined>();
    for await (const finding of allFindings()) wanted.add(hintOf(finding));
    const given = new Set<string | undefined>();
    for await (const hint of listedKeysOf(context, preview)) if (wanted.has(hint)) given.add(hint);
    tests.push((finding) => given.has(hintOf(finding)));
  }
  return (finding) => tests.some((test) => test(finding));
}

function listedKeyReader({ part }: VerifyContext, preview: OpenRead) {
  const { schema } = preview;
  const columns = part.columns as Column[];
  const positions = (schema.traits?.parent?.on ?? []).map((property) =>
    columns.findIndex(({ source }) => source === property),
  );
  return (finding: Finding): string | undefined => {
    if (listsCandidates(preview) && finding.kind !== 'extra') return undefined;
    if (!listsParents(preview)) return finding.key;
    if (finding.kind === 'duplicated' || finding.kind === 'untyped') return undefined;
    const cells = finding.source && 'cells' in finding.source ? finding.source.cells : finding.copy;
    return keyText(positions.map((position) => cells?.[position] ?? null));
  };
}

async function* listedKeysOf(
  { entity, ports }: VerifyContext,
  read: OpenRead,
): AsyncIterable<string> {
  const batch = layout.listedKeysOf(read.readId);
  for (const [slice, { segments }] of read.slices.entries()) {
    for (const segment of segments.keys()) {
      const file = { view: entity.view, batch, name: `${slice}-${segment}` };
      const lines = (await readStaged(ports.objects, file))?.split('\n') ?? [];
      for (const line of lines) if (line) yield JSON.parse(line).k;
    }
  }
}
