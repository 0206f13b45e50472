import type { Image } from '../checks/catalog.js';
import type { Checker } from '../checks/checker.js';
import { type Files, filesUnder } from '../checks/records.js';
import type { Parts } from '../homes/homes.js';
import type { Memory, Setbacks } from './setbacks.js';

const PARTS = ['raw', 'state', 'tables', 'audit', 'lists', 'staged', 'runs'] as const;
type Part = (typeof PARTS)[number];

/** What people do restore, beside any other subset. */
const USUAL_RESTORES: readonly (readonly Part[])[] = [
  PARTS,
  ['raw'],
  ['state'],
  ['tables'],
  ['raw', 'state'],
  ['state', 'tables'],
];
/** So that the few ledger records and audits are struck as often as the many segments. */
const KINDS_OF_FILE = [
  /^raw\/.*\.gz$/,
  /\/ledger\//,
  /manifest\.json$/,
  /^state\//,
  /^audit\//,
  /^lists\//,
  /^staged\//,
  /^runs\//,
];
const REGISTER = 'state/entities/_copies.json';
const MAX_BACKUPS = 3;

interface Backup {
  readonly atMs: number;
  readonly files: Files;
  readonly image: Image;
  readonly memory: Memory;
}

/** Takes backups, and restores, spoils or loses what is stored. */
export class StorageAccidents {
  readonly #parts: Parts;
  readonly #checker: Checker;
  readonly #setbacks: Setbacks;
  #backups: Backup[] = [];

  constructor(parts: Parts, checker: Checker, setbacks: Setbacks) {
    this.#setbacks = setbacks;
    this.#parts = parts;
    this.#checker = checker;
  }

  get canRestore(): boolean {
    // The copy may have gone another way since one was taken.
    this.#backups = this.#backups.filter(({ memory, files }) => {
      const ledgers = [...files].filter(([key]) => key.includes('/ledger/'));
      const isKept = ledgers.every(
        ([key, bytes]) => this.#parts.objects.written.get(key) === bytes,
      );
      return isKept && this.#setbacks.remembers(memory);
    });
    return this.#backups.length > 0;
  }

  async backUp(): Promise<void> {
    if (this.#backups.length >= MAX_BACKUPS) return;
    const { world } = this.#parts;
    world.note('storage', 'is backed up');
    const image = await this.#checker.catalog.takeImage();
    const memory = this.#setbacks.memory();
    this.#backups.push({ atMs: world.nowMs, files: this.#files(), image, memory });
  }

  /** Resolves to true where raw and state have both gone back. */
  async restore(): Promise<boolean> {
    const { world, objects } = this.#parts;
    const random = world.chanceOf('restore');
    const backup = random.pick(this.#backups);
    const anyParts = PARTS.filter(() => random.chance(50));
    const parts = random.chance(50) ? random.pick(USUAL_RESTORES) : anyParts;
    const replaces = random.chance(60);
    const when = new Date(backup.atMs).toISOString();
    world.note('ACCIDENT', `${parts.join(', ')} of ${when} ${replaces ? 'replace' : 'cover'} ours`);
    const now = this.#files();
    for (const part of parts) {
      const keys = [backup.files, ...(replaces ? [now] : [])].flatMap((files) =>
        filesUnder(files, `${part}/`).map(([key]) => key),
      );
      for (const key of new Set(keys)) this.#set(key, backup.files.get(key));
    }
    const { catalog } = this.#checker;
    const register = Buffer.from(this.#files().get(REGISTER) ?? []).toString();
    for (const view of parts.includes('state') ? catalog.views.keys() : []) {
      if (register && !register.includes(`"${view}"`)) catalog.forgotten.add(view);
    }
    const hasState = [...backup.files.keys()].some((key) => key.startsWith('state/entities/'));
    const isUnrecorded = replaces && parts.includes('raw') && parts.includes('state');
    if (parts.includes('tables')) await this.#setbacks.restoreTables(backup.image, backup.memory);
    if (isUnrecorded) this.#setbacks.forgetRecords(objects.contents, backup.memory);
    if (hasState && parts.includes('state')) this.#setbacks.forgetSweeps(backup.memory);
    if (parts.includes('state') || parts.includes('tables'))
      this.#setbacks.forgiveUnrecorded(objects.written);
    return isUnrecorded;
  }

  flipBit(): void {
    const { world } = this.#parts;
    const random = world.chanceOf('flip');
    const key = this.#anyFile('flip');
    const bytes = Buffer.from(this.#files().get(key) ?? []);
    if (bytes.length === 0) return;
    const at = random.integer(0, bytes.length - 1);
    bytes.writeUInt8(bytes.readUInt8(at) ^ (1 << random.integer(0, 7)), at);
    world.note('ACCIDENT', `a bit flips in byte ${at} of ${key}`);
    this.#spoil(key, bytes);
  }

  async loseFile(): Promise<void> {
    const { world, objects } = this.#parts;
    const random = world.chanceOf('loss');
    const tables = random.chance(15) ? await this.#checker.catalog.tables() : [];
    const table = random.pick(tables.filter((name) => !/^_commits$|__before$/.test(name)));
    if (table) {
      world.note('ACCIDENT', `${world.swarm.home === 'aws' ? table : 'the database'} is lost`);
      this.#setbacks.forgiveUnrecorded(objects.written);
      return this.#setbacks.loseTable(table);
    }
    const key = this.#anyFile('loss');
    world.note('ACCIDENT', `${key} is lost`);
    this.#spoil(key, undefined);
  }

  #spoil(key: string, bytes: Uint8Array | undefined): void {
    this.#set(key, bytes);
    if (key.startsWith('state/')) this.#setbacks.forgiveUnrecorded(this.#parts.objects.written);
  }

  #anyFile(purpose: string): string {
    const random = this.#parts.world.chanceOf(purpose);
    const keys = [...this.#files().keys()];
    const kinds = KINDS_OF_FILE.map((kind) => keys.filter((key) => kind.test(key)));
    return random.pick(random.pick(kinds.filter((kind) => kind.length > 0)) ?? ['no file']);
  }

  #files(): Files {
    const { objects, state } = this.#parts;
    const states = [...state.records].map(([key, { text }]) => [key, Buffer.from(text)] as const);
    return new Map([...objects.contents, ...states]);
  }

  #set(key: string, bytes: Uint8Array | undefined): void {
    const { objects, state } = this.#parts;
    objects.wasTampered ||= key.startsWith('state/');
    (state.records.has(key) || key.startsWith('state/entities/') ? state : objects).tamper(
      key,
      bytes,
    );
  }
}
