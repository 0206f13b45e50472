import { describe, expect, it } from 'vitest';
import { SettingsError } from '../../../core/base/errors.js';
import { didYouMean } from '../../../core/settings/nearest.js';
import {
  findEntity,
  MAX_SETTINGS_BYTES,
  parseSettings,
  resolveSettings,
} from '../../../core/settings/parse.js';

const CLEAN = `name: erp
source:
  url: https://erp.example.com/odata
  protocol: odata-v4
  pageSize: 500
entities:
  Orders: { stamp: LastModified, filter: "City eq 'Köln'" }
  Order_Details: {}
`;

const parse = (text: string | Buffer) => parseSettings(Buffer.from(text), 'truecopy.yaml');
const withSource = (lines: string) => CLEAN.replace('entities:', `${lines}\nentities:`);
const withUrl = (url: string) => CLEAN.replace('https://erp.example.com/odata', () => url);

function refusal(text: string | Buffer): string {
  try {
    parse(text);
  } catch (error) {
    expect(error).toBeInstanceOf(SettingsError);
    return error.message;
  }
  throw new Error('The settings were accepted.');
}

describe('resolved settings', () => {
  it('take each ability from the entity, else the source, else the default', () => {
    const settings = parse(CLEAN.replace('{}', '{ pageSize: 20, overlap: 2h, view: lines }'));
    expect(settings.entities).toMatchObject([
      { name: 'Orders', path: 'Orders', view: 'orders', pageSize: 500, overlap: 900_000 },
      { name: 'Order_Details', view: 'lines', pageSize: 20, overlap: 7_200_000, paging: 'auto' },
    ]);
  });

  it('are plain JSON, and the same from an object as from a file', () => {
    const settings = parse(CLEAN);
    expect(JSON.parse(JSON.stringify(settings))).toStrictEqual(settings);
    const written = {
      name: 'erp',
      source: { url: 'https://erp.example.com/odata', protocol: 'odata-v4', pageSize: 500 },
      entities: {
        Orders: { stamp: 'LastModified', filter: "City eq 'Köln'", pageSize: undefined },
        Order_Details: null,
      },
    };
    expect(resolveSettings(written, 'truecopy.yaml')).toStrictEqual(settings);
  });

  it('find an entity by name or view, and suggest the nearest', () => {
    const settings = parse(CLEAN);
    expect(findEntity(settings, 'order_details').name).toBe('Order_Details');
    expect(() => findEntity(settings, 'Ordres')).toThrow('Did you mean Orders?');
    expect(() => findEntity(settings, 'Invoices')).toThrow('It has Orders, Order_Details.');
    expect(didYouMean('Zebra', ['Orders', 'Id'])).toBe('');
  });
});

describe('a file as people save or type it', () => {
  it.each<[string, string | Buffer]>([
    ['a byte order mark', `\uFEFF${CLEAN}`],
    ['UTF-16 LE', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
    ['UTF-16 BE', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16()],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['no-break spaces', CLEAN.replace(/^ {2}(\w+): /gm, '\u00a0\u00a0$1:\u00a0')],
    ['a code fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
    ['nothing after an entity', CLEAN.replace(' {}', '')],
    ['nothing after a field', withSource('  auth:')],
    ['a quoted number', CLEAN.replace('500', '"500"')],
    ['a trailing slash', withUrl('https://erp.example.com/odata/')],
    ['the address of $metadata', withUrl('https://erp.example.com/odata/$metadata#Orders')],
  ])('with %s gives the same settings', (_, text) => {
    expect(parse(text)).toStrictEqual(parse(CLEAN));
  });

  it('keeps the text of values that YAML takes for something else', () => {
    const { source, sweep, entities } = parse(
      `${withSource(`  query: { sap-client: 010, cross-company: true, version: 1.10 }
  headers:
    X-Company: {company}
  companies: [001, 1e3, NO]`)}  0100:\nsweep:\n  at: 2:00\n`,
    );
    expect(source.query).toEqual({ 'sap-client': '010', 'cross-company': 'true', version: '1.10' });
    expect(source.headers).toEqual({ 'X-Company': '{company}' });
    expect(sweep.at).toBe('2:00');
    expect(entities[2]).toMatchObject({ name: '0100', companies: ['001', '1e3', 'NO'] });
  });

  it('moves query options off the address, and keeps {company} in it', () => {
    const url = 'https://h.example/companies({company})/$metadata?sap-client=010&x=a%20b';
    const { source } = parse(withUrl(`${url}\n  companies: a\n  query: { x: own }`));
    expect(source.url).toBe('https://h.example/companies({company})');
    expect(source.query).toEqual({ 'sap-client': '010', x: 'own' });
  });

  it('shares settings through anchors', () => {
    const text = `${CLEAN}  A: &shared { stamp: Changed }\n  B:\n    <<: *shared\n    pageSize: 5\n`;
    expect(parse(text).entities[3]).toMatchObject({ stamp: 'Changed', pageSize: 5 });
  });
});

describe('wrong settings', () => {
  it('are all told at once, each with file, line, field and fix', () => {
    const text = CLEAN.replace('odata-v4', 'odata4')
      .replace('500', '0')
      .replace('stamp:', 'stmap:')
      .concat('  orders:\n');
    expect(refusal(text).split('\n')).toEqual([
      expect.stringMatching(
        /^truecopy.yaml:4: source.protocol: write one of odata-v4, .* Did you mean odata-v4\?$/,
      ),
      'truecopy.yaml:5: source.pageSize: write a number of at least 1.',
      'truecopy.yaml:7: entities.Orders.stmap: there is no such setting. Did you mean stamp?',
      'truecopy.yaml:9: entities.orders: its view, orders, is also that of Orders. Give one of them another with `view:`.',
    ]);
  });

  it.each<[string, string | Buffer, RegExp]>([
    ['nothing', '', /name: this is missing: add `name: erp`/],
    ['a tab', CLEAN.replace('  url', '\turl'), /:3: this line is indented with a tab/],
    ['a name twice', `${CLEAN}  Orders: {}\n`, /:9: this name is written twice/],
    ['a list of entities', CLEAN.replace(/entities:.*/s, 'entities: [A]'), /with no dashes/],
    ['no entities', CLEAN.replace(/entities:.*/s, 'entities: {}'), /name at least one entity/],
    ['no address', CLEAN.replace(/ {2}url.*\n/, ''), /:2: source.url: this is missing/],
    ['an address with no scheme', withUrl('erp.example.com'), /starts with https:/],
    ['a field at the wrong depth', `${CLEAN}pageSize: 5\n`, /this belongs under source/],
    ['a misspelt sign-in', withSource('  auth: { type: basci }'), /Did you mean basic\?/],
    ['no space after a colon', CLEAN.replace('stamp: ', 'stamp:'), /space after the colon/],
    ['a duration with no unit', withSource('  overlap: 15'), /a number and a unit/],
    ['a thousands separator', CLEAN.replace('500', '5.000'), /5.000 without a separator/],
    ['a page size past the limit', CLEAN.replace('500', '50001'), /at most 50000/],
    ['{company} with no companies', withUrl('https://h.example/{company}'), /source.companies/],
    ['a company twice', withSource('  companies: [a, a]'), /name each company once/],
    ['$top in the address', withUrl('https://h.example/odata?$top=5'), /each read sets this/],
    ['a legacy encoding', Buffer.from(CLEAN, 'latin1'), /:7: .*Save the file as UTF-8/],
    ['too many bytes', Buffer.alloc(MAX_SETTINGS_BYTES + 1, '#'), /2 MB at most/],
    ['an alias with no anchor', CLEAN.replace('{}', '*other'), /not valid YAML/],
  ])('with %s name the cause', (_, text, message) => {
    expect(refusal(text)).toMatch(message);
  });

  it.each([
    ['under auth', withSource('  auth: { type: basic, password: hunter2 }'), /TRUECOPY_PASSWORD/],
    ['under source', withSource('  client_secret: hunter2'), /TRUECOPY_CLIENT_SECRET/],
    ['in a header', withSource('  headers: { Authorization: hunter2 }'), /like a credential/],
    ['as a query option', withUrl('https://h.example/?api_key=hunter2'), /like a credential/],
    ['in the address', withUrl('https://me:hunter2@h.example'), /password out of the address/],
    [
      'among the login fields',
      withSource('  auth: { type: session-cookie, fields: { Password: hunter2 } }'),
      /like a credential/,
    ],
  ])('with a secret %s say where it goes, without repeating it', (_, text, message) => {
    expect(refusal(text)).toMatch(message);
    expect(refusal(text)).not.toContain('hunter2');
  });
});
