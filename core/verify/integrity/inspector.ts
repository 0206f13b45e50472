import type { Ports } from '../../base/ports.js';

const PROGRESS_EVERY_MS = 200;

/** Reads stored objects for a check, and counts them. */
export class Inspector {
  objects = 0;
  bytes = 0;
  readonly ports: Pick<Ports, 'objects' | 'state' | 'clock' | 'log'>;
  readonly #subject: string | undefined;
  readonly #totalObjects: number;
  #toldAtMs = 0;

  constructor(ports: Inspector['ports'], subject: string | undefined, totalObjects: number) {
    this.ports = ports;
    this.#subject = subject;
    this.#totalObjects = totalObjects;
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    const { objects, clock, log } = this.ports;
    const bytes = await objects.get(key);
    if (!bytes) return undefined;
    this.objects++;
    this.bytes += bytes.length;
    if (clock.nowMs() - this.#toldAtMs < PROGRESS_EVERY_MS) return bytes;
    this.#toldAtMs = clock.nowMs();
    const totalRows = Math.max(this.objects, this.#totalObjects);
    const progress = { rows: this.objects, totalRows, unit: 'objects' };
    log({ level: 'info', message: 'checking', entity: this.#subject, progress });
    return bytes;
  }
}
