import { isoTime } from '../../base/clock.js';
import { firstNames } from '../../base/wording.js';
import { AUDIT_PREFIX } from '../../storage/layout.js';
import { kindOfRaw } from '../../storage/raw/kinds.js';
import type { Link } from './check-log.js';
import type { Damage } from './result.js';

type Consequence = Pick<Damage, 'closedPeriods'> & { readonly text: string };

const RESTORE = 'Restore it from a backup or from its earlier version.';
const harmless = (text: string): Consequence => ({ text, closedPeriods: [] });

/** Says what rests on each object of one copy, by its commit log. */
export class Consequences {
  readonly #closes: readonly Link[];
  /** By the read's id. */
  readonly #merges: ReadonlyMap<string, Link>;

  constructor(links: readonly Link[]) {
    const ofKind = (wanted: string) => links.filter(({ kind }) => kind === wanted);
    this.#closes = ofKind('closed');
    this.#merges = new Map(ofKind('merged').map((link) => [link.id, link]));
  }

  ofRecord(): Consequence {
    return this.#withCloses('`truecopy rebuild` needs every record', 0);
  }

  of(key: string): Consequence {
    const kind = kindOfRaw(key);
    if (key.startsWith(AUDIT_PREFIX))
      return harmless('_deleted_rows shows it. `truecopy rebuild` makes it again from raw.');
    if (!kind) return harmless(`It lists the keys of a refusal or an approval. ${RESTORE}`);
    const merge = this.#merges.get(key.split('/')[2] ?? '');
    if (!merge || kind === 'trials')
      return harmless(`No row rests on it, but it is evidence of what the source said. ${RESTORE}`);
    const lead = `The merge of ${isoTime(merge.atMs)} rests on it, so \`truecopy rebuild\` needs it`;
    return this.#withCloses(lead, merge.number);
  }

  #withCloses(lead: string, afterRecord: number): Consequence {
    const closedPeriods = this.#closes.flatMap(({ number, id }) =>
      number > afterRecord ? id : [],
    );
    const closes =
      closedPeriods.length > 0 && `, as may the evidence for ${firstNames(closedPeriods)}`;
    return { text: `${lead}${closes || ''}. ${RESTORE}`, closedPeriods };
  }
}

export function addedObject(key: string): Damage {
  const consequence = key.startsWith(AUDIT_PREFIX)
    ? '_deleted_rows shows its rows, which raw does not bear out. A merge that was given up after a restore leaves such a file. Otherwise find out who added it. Then delete it.'
    : 'No row rests on it. If you have put back an older state, `truecopy rebuild` and a sync take in the reads that it had forgotten. Otherwise find out who added it, and delete it.';
  const message = `is named by no record, and no run knows of it. ${consequence}`;
  return { object: key, problem: 'added', message: `${key} ${message}`, closedPeriods: [] };
}
