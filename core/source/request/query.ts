/** Query options by name. One that is undefined is left out, and a list repeats its name. */
export type QueryOptions = Readonly<
  Record<string, string | number | readonly string[] | undefined>
>;

/** Also encodes the quote, so that a URL is sent just as it is recorded. */
function encodeOption(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replaceAll("'", '%27');
}

export function splitQuery(address: string): [path: string, query: string] {
  const mark = address.indexOf('?');
  return mark < 0 ? [address, ''] : [address.slice(0, mark), address.slice(mark + 1)];
}

export function withQueryOptions(url: string, options: QueryOptions): string {
  const query = Object.entries(options)
    .flatMap(([name, value = []]) =>
      [value].flat().map((each) => `${encodeOption(name)}=${encodeOption(String(each))}`),
    )
    .join('&');
  return appended(url, query);
}

/**
 * The address with those options of `query` that it lacks. Both stay byte for byte, since tokens
 * do not survive being encoded again.
 */
export function withMissingOptions(address: string, query: string): string {
  const [url = ''] = address.split('#');
  const present = new Set(optionsOf(splitQuery(url)[1]).map(nameOf));
  const missing = optionsOf(query).filter((option) => !present.has(nameOf(option)));
  return appended(url, missing.join('&'));
}

/** The address with this option last, in place of any of its name. The others keep their spelling. */
export function withOptionReplaced(address: string, name: string, value: string): string {
  const url = new URL(address);
  const lead = `${encodeURIComponent(name)}=`;
  const others = optionsOf(url.search.slice(1)).filter((option) => !option.startsWith(lead));
  url.search = [...others, lead + encodeURIComponent(value)].join('&');
  return url.href;
}

/** A sign-in's address with those fixed options that it lacks. */
export function withSignInOptions(
  address: string,
  fixed: Readonly<Record<string, string>>,
): string {
  const query = Object.entries(fixed)
    // OData's own options are about rows, and a service may refuse them anywhere else.
    .filter(([name]) => !name.startsWith('$'))
    .map((option) => option.map((text) => encodeURIComponent(text.toWellFormed())).join('='))
    .join('&');
  return withMissingOptions(address, query);
}

function appended(url: string, query: string): string {
  return query ? `${url}${url.includes('?') ? '&' : '?'}${query}` : url;
}

function optionsOf(query: string): string[] {
  return query.split('&').filter(Boolean);
}

function nameOf(option: string): string | undefined {
  return [...new URLSearchParams(option).keys()][0]?.toLowerCase();
}
