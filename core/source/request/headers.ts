import { filledFor } from './company.js';

export type Headers = Readonly<Record<string, string>>;

/** Those of the settings, as one company's requests carry them. */
export function fixedHeaders(headers: Headers, company: string | undefined): Headers {
  return lowerCased(filledFor(company, headers));
}

/** The settings win over what a protocol asks for, but both keep their preferences. */
export function withFixedHeaders(asked: Headers, fixed: Headers): Headers {
  const merged = { ...asked, ...fixed };
  const { prefer } = fixed;
  if (!prefer || !asked.prefer || prefer.includes('maxpagesize')) return merged;
  return { ...merged, prefer: `${prefer},${asked.prefer}` };
}

export function lowerCased(headers: Headers): Headers {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]),
  );
}
