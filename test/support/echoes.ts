import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gunzipSync } from 'node:zlib';

// How servers spell a secret that they echo, and a search for it. None of it comes from core/.

const code = (character: string) => character.charCodeAt(0);
const hex = (number: number, digits: number) => number.toString(16).padStart(digits, '0');
const ODD = /[^A-Za-z0-9]/g;
const NAMED: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '"': '&quot;',
  '+': '&plus;',
  '/': '&sol;',
  '=': '&equals;',
  ä: '&auml;',
};
const base64 = (text: string) => Buffer.from(text).toString('base64');

export const SPELLINGS: Record<string, (text: string) => string> = {
  plain: (text) => text,
  percent: encodeURIComponent,
  'lower-case percent': (text) =>
    encodeURIComponent(text).replace(/%../g, (one) => one.toLowerCase()),
  'percent but for slashes': (text) => encodeURIComponent(text).replaceAll('%2F', '/'),
  'percent throughout': (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&'),
  'double percent': (text) => encodeURIComponent(encodeURIComponent(text)),
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  json: (text) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/'),
  unicode: (text) => text.replace(ODD, (one) => `\\u${hex(code(one), 4).toUpperCase()}`),
  'unicode throughout': (text) => text.replace(/./gs, (one) => `\\u${hex(code(one), 4)}`),
  'named entities': (text) => text.replace(ODD, (one) => NAMED[one] ?? one),
  'decimal entities': (text) => text.replace(ODD, (one) => `&#${code(one)};`),
  'hex entities': (text) => text.replace(/./gs, (one) => `&#x${hex(code(one), 2)};`),
  hex: (text) => Buffer.from(text).toString('hex').toUpperCase(),
  base64,
  'base64 after one byte': (text) => base64(`"${text}"`),
  'base64url after two': (text) => Buffer.from(`t=${text}&page=2`).toString('base64url'),
  'base64 of a link': (text) => base64(`/items?t=${encodeURIComponent(text)}`),
  'percent of base64': (text) => encodeURIComponent(base64(`user:${text}`)),
  'wrapped base64': (text) => base64('x'.repeat(50) + text).replace(/.{76}/g, '$&\r\n'),
};

/** JSON as .NET and Go write it. */
export function escapedJson(value: unknown): string {
  return JSON.stringify(value).replace(/[&=+<>]/g, (one) => `\\u${hex(code(one), 4)}`);
}

function decoded(text: string): string {
  const character = (radix: number) => (_: string, digits: string) =>
    String.fromCharCode(Number.parseInt(digits, radix));
  return text
    .replace(/\\+u([\da-f]{4})/gi, character(16))
    .replace(/&amp;/g, '&')
    .replace(/&#x([\da-f]+);/gi, character(16))
    .replace(/&#(\d+);/g, character(10))
    .replace(/%([\da-f]{2})/gi, character(16))
    .replace(/\\+[rn]|[\r\n]/g, '');
}

/** The markers that can be read out of the text. Each is letters and digits, and part of a secret. */
export function markersIn(text: string, markers: readonly string[]): string[] {
  const flat = decoded(decoded(decoded(text)));
  const readings = [text, flat];
  for (const run of flat.match(/[\w+/-]{12,}/g) ?? []) {
    for (const skip of [0, 1, 2, 3]) {
      readings.push(Buffer.from(run.slice(skip), 'base64').toString('latin1'));
    }
  }
  const all = readings.join('\n').toLowerCase();
  return markers.filter((marker) =>
    [marker, Buffer.from(marker).toString('hex')].some((one) => all.includes(one.toLowerCase())),
  );
}

/** Every file under the folder, unzipped, by its path. */
export function storedTexts(folder: string): Record<string, string> {
  if (!existsSync(folder)) return {};
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(
    files.map((file) => {
      const bytes = readFileSync(file);
      const whole = file.endsWith('.gz') ? gunzipSync(bytes) : bytes;
      return [relative(folder, file), whole.toString('latin1').replace(/\0+/g, ' ')];
    }),
  );
}
