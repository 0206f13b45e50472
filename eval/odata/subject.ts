export type Version = 'v4' | 'v2';

/** Answered with a 400 and this message. */
export class BadQuery extends Error {}

/** The entity set that a query is about, and the OData that its service speaks. */
export interface Subject {
  readonly version: Version;
  /** `in` came with OData 4.01, and older services refuse it. */
  readonly allowsIn: boolean;
  /** The Edm type, less its facets. Throws `BadQuery` if there is no such column. */
  typeOf(column: string): string;
}
