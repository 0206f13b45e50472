/** A view's rows in a Parquet file, from which an export in any format is made. */
export interface ViewSnapshot {
  readonly view: string;
  readonly file: string;
  readonly rows: number;
}

/** A view's name, or a name for the rows of a query. */
export type WantedRows = string | { readonly view: string; readonly select: string };
