import type { HttpResponse } from '../../base/ports.js';

export function serverTimeOf({ headers }: HttpResponse): number | undefined {
  return (
    instantOf(headers['x-server-time']) ??
    instantOf(headers['x-amzn-remapped-date']) ??
    instantOf(headers.date)
  );
}

export function firstLine(header: string | undefined): string {
  return header?.split('\n', 1)[0]?.trim() ?? '';
}

export function instantOf(header: string | undefined): number | undefined {
  const text = firstLine(header);
  // Date.parse makes a date of almost anything, and reads one with no zone in our own.
  if (!/\d\d:\d\d:\d\d/.test(text)) return undefined;
  const hasZone = /(Z|GMT|UTC|[+-]\d\d:?\d\d)$/i.test(text);
  const instantMs = Date.parse(hasZone ? text : `${text}Z`);
  return Number.isNaN(instantMs) ? undefined : instantMs;
}
