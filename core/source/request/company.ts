import { unescape as percentDecode } from 'node:querystring';
import { SettingsError } from '../../base/errors.js';
import type { SourceRequest } from '../../base/exchange.js';
import { COMPANY_PLACEHOLDER, namesCompany } from '../../settings/companies.js';
import type { SourceSettings } from '../../settings/settings.js';
import { splitQuery } from './query.js';

/** Puts the company into part of a request. Inside a quoted literal, its quotes are doubled. */
export function fillCompany(
  template: string,
  company: string | undefined,
  encode: (text: string) => string = String,
): string {
  if (company === undefined) return template;
  return template.replace(/('?)\{company\}/g, (_, quote: string) =>
    quote ? `'${encode(company.replaceAll("'", "''"))}` : encode(company),
  );
}

type Texts = Readonly<Record<string, string>>;

/** The company that a request has where the source's address, query or headers hold `{company}`. */
export function companyOf(source: SourceSettings, request: SourceRequest): string | undefined {
  const [path, query] = splitQuery(request.url);
  const options = new URLSearchParams(query);
  const root = new URL(source.url).pathname.replace(/\/+$/, '');
  const ownRoot = new URL(path).pathname.split('/', root.split('/').length).join('/');
  const places = [
    ...Object.entries(source.headers).map(([name, template]) => [
      template,
      request.headers?.[name.toLowerCase()],
    ]),
    ...Object.entries(source.query).map(([name, template]) => [template, options.get(name)]),
    [percentDecode(root), percentDecode(ownRoot)],
  ];
  return places.map(([template, text]) => companyIn(template ?? '', text ?? '')).find(Boolean);
}

function companyIn(template: string, text: string): string | undefined {
  const [before = '', ...rest] = template.split(COMPANY_PLACEHOLDER);
  if (rest.length === 0) return undefined;
  const literal = (part: string) => part.replace(/\W/g, '\\$&');
  const pattern = `^${literal(before)}(.+)${rest.map(literal).join('.+')}$`;
  const company = new RegExp(pattern).exec(text)?.[1];
  return before.endsWith("'") ? company?.replaceAll("''", "'") : company;
}

/** The headers or options that can be sent. With no company, those that name it are left out. */
export function sendableFor(company: string | undefined, texts: Texts): Texts {
  return Object.fromEntries(
    Object.entries(texts).filter(([, text]) => company !== undefined || !namesCompany(text)),
  );
}

export function filledFor(company: string | undefined, texts: Texts): Texts {
  return Object.fromEntries(
    Object.entries(texts).map(([name, text]) => [name, fillCompany(text, company)]),
  );
}

/** A part of the sign-in for one company. */
export function signInText(
  template: string,
  company: string | undefined,
  encode?: (text: string) => string,
): string {
  if (company === undefined && namesCompany(template)) {
    throw new SettingsError(
      `source.companies: list the companies here, since the sign-in holds ${COMPANY_PLACEHOLDER}.`,
    );
  }
  return fillCompany(template, company, encode);
}

export function signInFields(fields: Texts | undefined, company: string | undefined): Texts {
  return Object.fromEntries(
    Object.entries(fields ?? {}).map(([name, text]) => [name, signInText(text, company)]),
  );
}
