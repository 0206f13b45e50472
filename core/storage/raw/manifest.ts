import { isDeepStrictEqual } from 'node:util';
import { isoTime } from '../../base/clock.js';
import type { Selection } from '../../base/exchange.js';
import type { ObjectStore } from '../../base/ports.js';
import type { EntitySchema } from '../../schema/types.js';
import {
  decodeDocument,
  encodeDocument,
  getHashed,
  type Hashes,
  lost,
  sha256Of,
  textOf,
  withMembers,
} from '../documents.js';
import { layout } from '../layout.js';
import type { OpenRead, ReadSettings } from '../read/open-read.js';
import type { Chained, MergedRecord } from './commit-log.js';
import { READ_MEMBERS, readOfFormat1 } from './format-1.js';

/** The facts of a finished read: enough to stage it again with no source and no settings file. */
export interface Manifest {
  readonly readId: string;
  readonly kind: OpenRead['kind'];
  readonly company?: string;
  readonly startedAt: string;
  readonly scope: Readonly<Record<string, unknown>>;
  /** How it signed in, and as whom. Format 1 has none, nor has a read that brought no row. */
  readonly identity?: string;
  readonly settings: ReadSettings;
  readonly schema: EntitySchema;
  readonly metadataChecksum?: string;
  /** The hash of the segment that holds its trials. */
  readonly trials?: string;
  readonly slices: readonly {
    readonly selection: Selection;
    /** The number of the slice that this one is a piece of, whose counts include its rows. */
    readonly cutFrom?: number;
    readonly countBefore?: number;
    readonly countAfter?: number;
    readonly pages: number;
    readonly rows: number;
    /** The hash of each segment, in order. */
    readonly segments: readonly string[];
    /** The hash of each segment's `hashListOf`. Null or absent for a segment of format 1. */
    readonly hashLists?: readonly (string | null)[];
  }[];
}

export async function writeManifest(
  objects: ObjectStore,
  read: OpenRead,
  scope: Manifest['scope'],
  identity?: string,
): Promise<void> {
  const { readId, kind, company, settings, schema, metadataChecksum } = read;
  const manifest: Manifest = {
    readId,
    kind,
    company,
    startedAt: isoTime(read.startedAtMs),
    scope,
    identity,
    settings,
    schema,
    metadataChecksum,
    trials: read.trialsHash,
    slices: read.slices.map(({ selection, cursor, tally, segments, hashLists }) => ({
      selection,
      cutFrom: cursor.cutFrom,
      countBefore: cursor.countBefore,
      countAfter: cursor.countAfter,
      pages: cursor.pages,
      rows: tally.rowsRead,
      segments,
      hashLists,
    })),
  };
  const key = layout.manifest(settings.entity.view, readId);
  const bytes = Buffer.from(encodeDocument(manifest));
  // One that an earlier attempt wrote names the same segments.
  const isNew = await objects.putIfAbsent(key, bytes);
  read.manifestHash = isNew ? sha256Of(bytes) : await hashOfStored(objects, key);
}

async function hashOfStored(objects: ObjectStore, key: string): Promise<string> {
  const bytes = await getHashed(objects, key, undefined);
  decodeDocument(textOf(bytes), objects.locate(key), manifestOfFormat1);
  return sha256Of(bytes);
}

/** What a commit record must hold to seal a finished read. The manifest holds the rest. */
export async function hashesOfRead(objects: ObjectStore, read: OpenRead): Promise<Hashes> {
  const { view } = read.settings.entity;
  const { trialsHash } = read;
  const key = layout.manifest(view, read.readId);
  const lookups = (read.confirmation?.segments ?? []).map((hash) => [
    layout.confirmation(view, read.readId, hash),
    hash,
  ]);
  return {
    [key]: read.manifestHash ?? (await hashOfStored(objects, key)),
    ...(trialsHash && { [layout.trials(view, read.readId, trialsHash)]: trialsHash }),
    ...Object.fromEntries(lookups),
    ...read.audit?.files,
  };
}

/** `hash` is undefined for a read of format 1 that no record has sealed yet. */
export async function loadManifest(
  objects: ObjectStore,
  view: string,
  { id, schema, previous }: MergedRecord & Chained,
  hash: string | undefined,
): Promise<Manifest> {
  const key = layout.manifest(view, id);
  const text = textOf(await getHashed(objects, key, hash));
  const manifest = decodeDocument(text, objects.locate(key), manifestOfFormat1);
  // Format 1 has no hash to go by, but both documents hold these.
  const isOfRecord = manifest.readId === id && isDeepStrictEqual(manifest.schema, schema);
  if (previous === undefined && !isOfRecord)
    throw lost(objects, key, 'does not agree with its record in the commit log');
  return manifest;
}

export function manifestOfFormat1(manifest: Manifest): Manifest {
  return readOfFormat1(withMembers<Manifest>(READ_MEMBERS)(manifest));
}
