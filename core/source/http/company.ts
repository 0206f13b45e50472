import { unescape as percentDecode } from 'node:querystring';
import { SettingsError } from '../../base/errors.js';
import type { SourceRequest } from '../../base/exchange.js';
import { COMPANY_PLACEHOLDER } from '../../settings/companies.js';
import type { SourceSettings } from '../../settings/settings.js';
import { splitQuery } from '../address.js';
import { fillCompany } from '../companies.js';

type Texts = Readonly<Record<string, string>>;

export function namesCompany(...settings: unknown[]): boolean {
  return JSON.stringify(settings).includes(COMPANY_PLACEHOLDER);
}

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

/** Headers or options for one company. With none, those that name it are left out. */
export function filledFor(company: string | undefined, texts: Texts): Texts {
  return Object.fromEntries(
    Object.entries(texts)
      .filter(([, text]) => company !== undefined || !namesCompany(text))
      .map(([name, text]) => [name, fillCompany(text, company)]),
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

/** Whether each company signs in by itself, because the request to sign in names one. */
export function signsInByCompany(source: SourceSettings): boolean {
  const { auth, url, query, headers } = source;
  if (namesCompany(auth)) {
    if (auth.type === 'oauth2-refresh-token') {
      throw new SettingsError(
        `source.auth: a refresh token belongs to one sign-in, so ${COMPANY_PLACEHOLDER} cannot stand here. Give each company a settings file of its own.`,
      );
    }
    if (!namesCompany(url, query, headers)) {
      throw new SettingsError(
        `source.auth: ${COMPANY_PLACEHOLDER} stands here, so it must also stand in source.url, source.query or source.headers, such as \`headers: { X-Company: "${COMPANY_PLACEHOLDER}" }\`.`,
      );
    }
    return true;
  }
  const isScoped = (address: string) =>
    new URL(address).origin === new URL(url).origin && namesCompany(query, headers);
  if (auth.type === 'oauth2-client-credentials') return isScoped(auth.tokenUrl);
  if (auth.type !== 'session-cookie') return false;
  return auth.loginUrl ? isScoped(auth.loginUrl) : namesCompany(url, query, headers);
}
