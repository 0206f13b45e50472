import { z } from 'zod';
import type { ReadSettings } from '../read/open-read.js';

export const SCHEMA_SHAPE = z.object({
  key: z.array(z.string()).min(1),
  columns: z.array(z.object({ name: z.string(), source: z.string(), type: z.string() })).min(1),
});

export const CLOSE_SHAPE = z.object({
  period: z.string(),
  nextPeriod: z.string(),
  from: z.iso.date(),
  date: z.string(),
  startsMs: z.number(),
  endsMs: z.number(),
  closedAtMs: z.number(),
  cutMs: z.number(),
  rows: z.number(),
  totals: z.record(z.string(), z.string().nullable()),
});

export const READ_MEMBERS = {
  readId: z.string(),
  kind: z.enum(['sweep', 'incremental', 'keys', 'deleted']),
  settings: z.object({
    source: z.object({ url: z.string(), protocol: z.string() }),
    entity: z.object({ name: z.string(), view: z.string() }),
  }),
  schema: SCHEMA_SHAPE,
  slices: z.array(z.object({ segments: z.array(z.hex().length(32)) })),
};

/** Marks a read of format 1, open or finished, so that its values are always read as they were then. */
export function readOfFormat1<Read extends { readonly settings: ReadSettings }>(read: Read): Read {
  const { source, entity } = read.settings;
  return { ...read, settings: { source, entity: { ...entity, isFormat1: true } } };
}
