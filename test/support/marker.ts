import { gunzipSync } from 'node:zlib';
import type { Home } from './home.js';

// It shares no code with core/: it looks for each spelling of a marker, where core/ decodes texts.

const hexOf = (character: string) => character.charCodeAt(0).toString(16).padStart(2, '0');
const eachOf = (text: string, spell: (character: string) => string) =>
  [...text].map(spell).join('');

export const ENCODINGS: Record<string, (text: string) => string> = {
  plain: (text) => text,
  upper: (text) => text.toUpperCase(),
  percent: (text) => eachOf(text, (character) => `%${hexOf(character)}`),
  json: (text) => eachOf(text, (character) => `\\u00${hexOf(character)}`),
  entities: (text) => eachOf(text, (character) => `&#${character.charCodeAt(0)};`),
  hex: (text) => eachOf(text, hexOf),
  base64: (text) => Buffer.from(text).toString('base64'),
  wrapped: (text) => Buffer.from(JSON.stringify({ after: text })).toString('base64url'),
};

/** In base64 it has three spellings, by where it starts. Their ends depend on what stands beside it. */
function spellingsOf(marker: string): string[] {
  const shifted = ['', '.', '..'].flatMap((before) =>
    (['base64', 'base64url'] as const).map((kind) =>
      Buffer.from(before + marker)
        .toString(kind)
        .slice(4, -4),
    ),
  );
  const written = [...Object.values(ENCODINGS).map((encode) => encode(marker)), ...shifted];
  const again = written.flatMap((text) => [
    encodeURIComponent(text),
    JSON.stringify(text).slice(1, -1),
  ]);
  return [...new Set([...written, ...again].map((text) => text.toLowerCase()))];
}

/** The places that hold the marker. */
export function placesOf(marker: string, contents: Record<string, string>): string[] {
  const spellings = spellingsOf(marker);
  return Object.keys(contents).filter((place) => {
    const text = contents[place].toLowerCase();
    return spellings.some((spelling) => text.includes(spelling));
  });
}

export function textOfFile(name: string, bytes: Uint8Array): string {
  return (name.endsWith('.gz') ? gunzipSync(bytes) : Buffer.from(bytes)).toString('latin1');
}

/** Every object by its key, every table and view by its name, and the log. */
export async function contentsOf(home: Home): Promise<Record<string, string>> {
  const contents: Record<string, string> = { logs: JSON.stringify(home.logs) };
  for (const prefix of ['raw/', 'audit/', 'lists/', 'runs/', 'state/', 'staged/']) {
    for (const key of await home.listObjects(prefix)) {
      // On AWS they expire by themselves, and no view reads them.
      if (prefix === 'staged/' && home.dialect === 'athena') continue;
      contents[key] = textOfFile(key, (await home.objects.get(key)) as Uint8Array);
    }
  }
  const { tablesDatabase, viewsDatabase } = await (home as any).site.withPorts(
    async ({ engine }: any) => engine,
  );
  const tables = await home.query(
    `SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN ('${tablesDatabase}', '${viewsDatabase}')`,
  );
  for (const { table_schema, table_name } of tables) {
    // These read the objects above in place.
    if (/^_|^(staged|\w+_lines)$/.test(String(table_name))) continue;
    const rows = await home.query(`SELECT * FROM "${table_schema}"."${table_name}"`);
    contents[`table ${table_name}`] = JSON.stringify(rows);
  }
  return contents;
}

/** The text of all that runs write from now on, even where it is overwritten or removed later. */
export function watchWrites(home: Home): Record<string, string> {
  const written: Record<string, string> = {};
  const note = (key: string, text: string) => {
    written[`written ${key}`] = (written[`written ${key}`] ?? '') + text;
  };
  home.wrapPorts((ports) => ({
    ...ports,
    objects: {
      ...ports.objects,
      put(key, bytes) {
        note(key, textOfFile(key, bytes));
        return ports.objects.put(key, bytes);
      },
    },
    state: {
      ...ports.state,
      write(key, text, version) {
        note(key, text);
        return ports.state.write(key, text, version);
      },
    },
  }));
  return written;
}
