import type { KeyParts } from '../../../base/exchange.js';
import { keyColumns } from '../../../schema/keys.js';
import { COMPANY_OF_READ, type Column, type EntitySchema } from '../../../schema/types.js';
import { isEnum, literal, type Version } from './literals.js';

const UNORDERED_TYPES = ['Edm.Boolean', 'Edm.Binary'];
const INEXACT_TYPES = ['Edm.Single', 'Edm.Float', 'Edm.Double'];

interface Part {
  readonly column: Column;
  /** Its place in `KeyParts`. */
  readonly index: number;
}

export function allOf(conditions: readonly (string | undefined)[]): string | undefined {
  return conditions.filter(Boolean).join(' and ') || undefined;
}

function anyOf(alternatives: readonly (readonly string[])[]): string {
  if (alternatives.length === 1) return alternatives.flat().join(' and ');
  const terms = alternatives.map((all) => (all.length > 1 ? `(${all.join(' and ')})` : all[0]));
  return `(${terms.join(' or ')})`;
}

/** Writes an entity's keys into requests. */
export class KeyWriter {
  /** The key as the source knows it. */
  readonly #declared: readonly Part[];
  /** The parts that differ among the rows of one read: all but the company. */
  readonly #varying: readonly Part[];
  readonly #version: Version;

  constructor(schema: EntitySchema, companyIndex: number | undefined, version: Version) {
    this.#declared = keyColumns(schema)
      .map((column, index) => ({ column, index }))
      .filter(({ column }) => column.source !== COMPANY_OF_READ);
    const varying = this.#declared.filter(({ index }) => index !== companyIndex);
    this.#varying = varying.length > 0 ? varying : this.#declared;
    this.#version = version;
  }

  get names(): string[] {
    return this.#declared.map(({ column }) => column.source);
  }

  get isComposite(): boolean {
    return this.#varying.length > 1;
  }

  /** A float's text may not equal the stored value, and the source would then deny a live row. */
  get isExact(): boolean {
    return this.#varying.every(
      ({ column }) => column.type !== 'json' && !INEXACT_TYPES.includes(column.sourceType ?? ''),
    );
  }

  get isOrdered(): boolean {
    return (
      this.isExact &&
      this.#varying.every(
        ({ column }) => !isEnum(column) && !UNORDERED_TYPES.includes(column.sourceType ?? ''),
      )
    );
  }

  /** The rows that sort after `key`, or undefined for a key that cannot be compared. */
  after(key: KeyParts): string | undefined {
    if (!this.#varying.every(({ index }) => key[index]?.isWellFormed())) return undefined;
    return anyOf(
      this.#varying.map((last, count) => [
        ...this.#equal(this.#varying.slice(0, count), key),
        `${last.column.source} gt ${this.#literal(last, key)}`,
      ]),
    );
  }

  /** The rows that sort before `key`, and its own. A null sorts first, but passes no comparison. */
  upTo(key: KeyParts, mayHoldNulls: boolean): string {
    return anyOf(
      this.#varying.flatMap((last, count) => {
        const { source } = last.column;
        const operator = count === this.#varying.length - 1 ? 'le' : 'lt';
        const tests = [`${source} ${operator} ${this.#literal(last, key)}`];
        if (mayHoldNulls && this.isComposite) tests.push(`${source} eq null`);
        return tests.map((test) => [...this.#equal(this.#varying.slice(0, count), key), test]);
      }),
    );
  }

  /** What keys must share to be asked for with no OR across different fields. */
  prefix(key: KeyParts): string | undefined {
    return allOf(this.#equal(this.#varying.slice(0, -1), key));
  }

  oneOf(keys: readonly KeyParts[]): string {
    const prefixes = new Set(keys.map((key) => this.prefix(key)));
    if (prefixes.size > 1) return anyOf(keys.map((key) => this.#equal(this.#varying, key)));
    const lastParts = anyOf(keys.map((key) => this.#equal(this.#varying.slice(-1), key)));
    return allOf([...prefixes, lastParts]) ?? '';
  }

  /** The key as it follows a set's name in a path, already encoded. */
  predicate(key: KeyParts): string {
    const parts = this.#declared.map((part) => {
      const value = encodeURIComponent(this.#literal(part, key).toWellFormed());
      return this.#declared.length > 1
        ? `${encodeURIComponent(part.column.source)}=${value}`
        : value;
    });
    return `(${parts.join(',')})`;
  }

  #equal(parts: readonly Part[], key: KeyParts): string[] {
    return parts.map((part) => `${part.column.source} eq ${this.#literal(part, key)}`);
  }

  #literal({ column, index }: Part, key: KeyParts): string {
    return literal(column, key[index] ?? null, this.#version);
  }
}
