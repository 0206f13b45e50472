/** The rows that a request selects, by their places in the order of the key. */
export interface Selected {
  readonly from: number;
  readonly to: number;
  /** Set where the request asks for it. */
  readonly count?: number;
}

/** `rowsUpTo` counts the rows up to and including a key. Conditions on other columns let all pass. */
export function selectedBy(
  { searchParams: options }: URL,
  rows: number,
  rowsUpTo: (key: string) => number,
  pageRows: number,
): Selected {
  const bound = (operator: string, otherwise: number) => {
    const key = new RegExp(`\\bId ${operator} (\\S+)`).exec(options.get('$filter') ?? '')?.[1];
    return key === undefined ? otherwise : Math.min(rows, rowsUpTo(key));
  };
  const [start, end] = [bound('gt', 0), bound('le', rows)];
  const from = Math.min(end, start + Number(options.get('$skip')));
  const to = Math.min(end, from + Math.min(pageRows, Number(options.get('$top') ?? pageRows)));
  return { from, to, count: options.has('$count') ? Math.max(0, end - start) : undefined };
}

/** `rows` is the JSON of each, with commas between. */
export function feedOf({ count }: Selected, rows: string): string {
  return `{${count === undefined ? '' : `"@odata.count":${count},`}"value":[${rows}]}`;
}
