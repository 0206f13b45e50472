import { IANAZone } from 'luxon';

/** One for each set of offsets in wide use. Where two fit alike, the earlier is named. */
const ZONES = `
  Europe/Berlin Europe/London Europe/Helsinki Europe/Moscow Africa/Lagos Africa/Johannesburg
  America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage
  America/Halifax America/St_Johns America/Sao_Paulo America/Santiago America/Bogota America/La_Paz
  America/Mexico_City America/Phoenix Pacific/Honolulu Asia/Tehran Asia/Dubai Asia/Kabul Asia/Karachi
  Asia/Kolkata Asia/Kathmandu Asia/Dhaka Asia/Yangon Asia/Bangkok Asia/Singapore Asia/Tokyo
  Australia/Sydney Australia/Adelaide Australia/Brisbane Australia/Darwin Pacific/Auckland`
  .trim()
  .split(/\s+/);

/** A zone that has one of the offsets at each of the times, and as many of them as any in that year. */
export function likelyZone(
  offsetsMinutes: readonly number[],
  timesMs: readonly number[],
): string | undefined {
  const year = new Date(timesMs[0] ?? 0).getUTCFullYear();
  const seasonsMs = [Date.UTC(year, 0, 15), Date.UTC(year, 6, 15)];
  const matches = (zone: string, atMs: readonly number[]) =>
    atMs.map((ms) => IANAZone.create(zone).offset(ms)).filter((at) => offsetsMinutes.includes(at));
  const scored = ZONES.map((zone) => ({
    zone,
    atTimes: matches(zone, timesMs).length,
    inYear: new Set(matches(zone, seasonsMs)).size,
  }));
  const [best] = scored.sort((a, b) => b.atTimes - a.atTimes || b.inYear - a.inYear);
  return best && best.atTimes > 0 ? best.zone : undefined;
}
