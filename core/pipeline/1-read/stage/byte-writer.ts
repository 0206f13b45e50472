import { SPARE_BYTES, writeNumber } from './fast-values.js';

const QUOTE = 34;
const BACKSLASH = 92;
const FIRST_SIZE_BYTES = 1024;

/**
 * A buffer that grows, and writes values as `JSON.stringify` and UTF-8 would. Building a string for
 * each row and encoding it afterwards takes a third of the time of a sweep.
 */
export class ByteWriter {
  #buffer = Buffer.allocUnsafe(FIRST_SIZE_BYTES);
  #end = 0;

  /** Good until `clear`. */
  get written(): Uint8Array {
    return this.#buffer.subarray(0, this.#end);
  }

  clear(): void {
    this.#end = 0;
  }

  bytes(bytes: Uint8Array): this {
    this.#makeRoom(bytes.length).set(bytes, this.#end);
    this.#end += bytes.length;
    return this;
  }

  /** As `bytes`, and quicker for a few. */
  piece(bytes: Uint8Array): this {
    const buffer = this.#makeRoom(bytes.length);
    let end = this.#end;
    for (let index = 0; index < bytes.length; index++) buffer[end++] = bytes[index] as number;
    this.#end = end;
    return this;
  }

  number(value: number): this {
    this.#end = writeNumber(value, this.#makeRoom(SPARE_BYTES), this.#end);
    return this;
  }

  /** Text that is already JSON, and all ASCII. */
  ascii(text: string): this {
    const buffer = this.#makeRoom(text.length);
    let end = this.#end;
    for (let index = 0; index < text.length; index++) buffer[end++] = text.charCodeAt(index);
    this.#end = end;
    return this;
  }

  string(text: string): this {
    const buffer = this.#makeRoom(text.length * 2 + 2);
    let end = this.#end;
    buffer[end++] = QUOTE;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < 32 || code > 127) return this.json(JSON.stringify(text));
      if (code === QUOTE || code === BACKSLASH) buffer[end++] = BACKSLASH;
      buffer[end++] = code;
    }
    buffer[end++] = QUOTE;
    this.#end = end;
    return this;
  }

  /** Text that is already JSON. */
  json(text: string): this {
    const buffer = this.#makeRoom(text.length * 3);
    this.#end += buffer.write(text, this.#end);
    return this;
  }

  #makeRoom(sizeBytes: number): Buffer {
    if (this.#end + sizeBytes <= this.#buffer.length) return this.#buffer;
    const larger = Buffer.allocUnsafe(2 * this.#end + sizeBytes);
    this.#buffer.copy(larger, 0, 0, this.#end);
    this.#buffer = larger;
    return larger;
  }
}
