import { decodeHTMLStrict } from 'entities/decode';

// All text here is bytes, one to a character as in Latin-1, so that what is not replaced stays as served.

/** A link inside a link inside JSON inside JSON has this many. */
const MAX_LAYERS = 4;

const ESCAPE = new RegExp(
  [
    /%[\dA-Fa-f]{2}/,
    /(?:\\u[dD][89abAB][\dA-Fa-f]{2})?[\\%]u[\dA-Fa-f]{4}/,
    /\\(?:x[\dA-Fa-f]{2}|["'\\/bfnrt])/,
    /&(?:#\d{1,8}|#[xX][\dA-Fa-f]{1,6}|[A-Za-z]\w{1,30});/,
    // MIME wraps base64.
    /\r?\n(?<=[\w+/]{60}\r?\n)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** `percentLayers` says how many times the span is percent-encoded. */
export type Layered<T> = T & { readonly percentLayers: number };

export function bytesOf(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function decodeEscape(written: string): string {
  const [lead, kind = ''] = written;
  if (lead === '&') return bytesOf(decodeHTMLStrict(written));
  if (lead === '\r' || lead === '\n') return '';
  if (lead === '\\' && written.length === 2) return CONTROLS[kind] ?? kind;
  const codes = written.split(/[\\%][ux]?/).slice(1);
  const text = String.fromCharCode(...codes.map((code) => Number.parseInt(code, 16)));
  return kind === 'u' ? bytesOf(text) : text;
}

function unescaped(text: string): string {
  // Pages repeat the same few escapes.
  const meanings = new Map<string, string>();
  return text.replace(ESCAPE, (written) => {
    const known = meanings.get(written);
    if (known !== undefined) return known;
    const meaning = decodeEscape(written);
    meanings.set(written, meaning);
    return meaning;
  });
}

/** The text, then what it becomes as each layer of URL, JSON and XML escapes is taken off. */
export function layersOf(text: string): string[] {
  const layers = [text];
  for (let last = text; layers.length <= MAX_LAYERS; layers.push(last)) {
    const inner = unescaped(last);
    if (inner === last) break;
    last = inner;
  }
  return layers;
}

/** What `find` finds in any layer, placed in the text itself. Outer layers come first. */
export function findInLayers<T extends Span>(text: string, find: (layer: string) => T[]) {
  return layersOf(text).reduceRight((inner: Layered<T>[], layer) => {
    const own = find(layer).map((span) => ({ ...span, percentLayers: 0 }));
    return inner.length > 0 ? own.concat(movedOut(inner, layer)) : own;
  }, []);
}

/** From their places in `unescaped(outer)` to those in `outer`. */
function movedOut<T extends Span>(spans: Layered<T>[], outer: string): Layered<T>[] {
  const edges = [...new Set(spans.flatMap(({ start, end }) => [start, end]))].sort((a, b) => b - a);
  const places = new Map<number, number>();
  let lead = 0;
  const placeUpTo = (last: number) => {
    while (edges.length > 0 && (edges.at(-1) as number) + lead <= last) {
      const edge = edges.pop() as number;
      places.set(edge, edge + lead);
    }
  };
  for (const { 0: written, index } of outer.matchAll(ESCAPE)) {
    placeUpTo(index);
    if (edges.length === 0) break;
    lead += written.length - decodeEscape(written).length;
  }
  placeUpTo(Number.POSITIVE_INFINITY);
  return spans.map((span) => {
    const [start = 0, end = 0] = [places.get(span.start), places.get(span.end)];
    const isEncoded = /%[\da-f]{2}/i.test(outer.slice(start, end));
    return { ...span, start, end, percentLayers: span.percentLayers + Number(isEncoded) };
  });
}
