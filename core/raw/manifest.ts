import { isoTime } from '../clock.js';
import { layout } from '../layout.js';
import type { ObjectStore } from '../ports.js';
import type { OpenRead, ReadSettings } from '../read/open-read.js';
import type { EntitySchema } from '../schema/types.js';
import type { Selection } from '../source/source.js';
import { addDocument, getDocument, lost } from '../stored.js';
import { readOfFormat1 } from './format-1.js';

/** The facts of a finished read: enough to stage it again with no source and no settings file. */
export interface Manifest {
  readonly readId: string;
  readonly kind: OpenRead['kind'];
  readonly company?: string;
  readonly startedAt: string;
  readonly scope: Readonly<Record<string, unknown>>;
  readonly settings: ReadSettings;
  readonly schema: EntitySchema;
  readonly metadataChecksum?: string;
  readonly slices: readonly {
    readonly selection: Selection;
    readonly countBefore?: number;
    readonly countAfter?: number;
    readonly pages: number;
    readonly rows: number;
    /** The checksum of each segment, in order. */
    readonly segments: readonly string[];
  }[];
}

export async function writeManifest(
  objects: ObjectStore,
  read: OpenRead,
  scope: Manifest['scope'],
): Promise<void> {
  const { readId, kind, company, settings, schema, metadataChecksum } = read;
  const manifest: Manifest = {
    readId,
    kind,
    company,
    startedAt: isoTime(read.startedAtMs),
    scope,
    settings,
    schema,
    metadataChecksum,
    slices: read.slices.map(({ selection, cursor, tally, segments }) => ({
      selection,
      countBefore: cursor.countBefore,
      countAfter: cursor.countAfter,
      pages: cursor.pages,
      rows: tally.rowsRead,
      segments,
    })),
  };
  // It follows from the segments alone, so one that an earlier attempt wrote is the same.
  await addDocument(objects, layout.manifest(settings.entity.view, readId), manifest);
}

export async function loadManifest(
  objects: ObjectStore,
  view: string,
  readId: string,
): Promise<Manifest> {
  const key = layout.manifest(view, readId);
  const manifest = await getDocument<Manifest>(objects, key, readOfFormat1);
  if (!manifest) throw lost(objects, key);
  return manifest;
}
