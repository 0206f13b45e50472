import { describe, expect, it } from 'vitest';
import { parseJson } from '../../../core/base/json.js';
import type { ColumnType } from '../../../core/schema/types.js';
import { keyReader, UntypableValue, valueReader } from '../../../core/schema/values.js';

const column = (type: string, sourceType?: string) => ({
  source: 'Field',
  name: 'field',
  type: type as ColumnType,
  sourceType,
});

/** `json` is the value as it stands in a reply. */
const read = (type: string, json: string, blankDates?: string[]) =>
  valueReader(column(type, 'Edm.Untyped'), { blankDates })(parseJson(json));

it.each([
  ['bigint', '9007199254740993', '9007199254740993'],
  ['bigint', '"-9223372036854775808"', '-9223372036854775808'],
  ['int', '"+0042"', '42'],
  ['int', '5.0', '5'],
  ['int', '-0', '0'],
  ['int', '""', null],
  ['decimal(19,4)', '"250.00000000"', '250'],
  ['decimal(19,4)', '9.8000', '9.8'],
  ['decimal(19,4)', '"-0.0000"', '0'],
  ['decimal(4,4)', '".5"', '0.5'],
  ['decimal(38,10)', '123456789012345678.0123456789', '123456789012345678.0123456789'],
  ['decimal(38,10)', '1E-7', '0.0000001'],
  ['double', '"1.5E+21"', '1500000000000000000000'],
  ['double', '0.15000000596046448', '0.15000000596046448'],
  ['double', '"0.10000000000000001"', '0.1'],
  ['double', '"-INF"', '-Infinity'],
  ['double', '"NaN"', 'NaN'],
  ['boolean', 'false', 'false'],
  ['boolean', '"True"', 'true'],
  ['string', '""', ''],
  ['string', '" 007 "', ' 007 '],
  ['string', '9007199254740993', '9007199254740993'],
  ['string', 'null', null],
  ['date', '"2024-02-29"', '2024-02-29'],
  ['date', '"2024-02-29T00:00:00+02:00"', '2024-02-29'],
  ['date', '"/Date(836438400000)/"', '1996-07-04'],
  ['timestamp', '"1996-07-04T00:00:00"', '1996-07-04 00:00:00.000000'],
  ['timestamp', '"2026-01-01T00:30:00.1234567+01:00"', '2025-12-31 23:30:00.123456'],
  ['timestamp', '"2026-01-01T00:30:00.12Z"', '2026-01-01 00:30:00.120000'],
  ['timestamp', '"2026-01-01T00:30-0530"', '2026-01-01 06:00:00.000000'],
  ['timestamp', '"0001-01-01T00:00:00Z"', '0001-01-01 00:00:00.000000'],
  ['timestamp', '"9999-12-31T23:59:59.9999999Z"', '9999-12-31 23:59:59.999999'],
  ['timestamp', '"\\/Date(253402214400000)\\/"', '9999-12-31 00:00:00.000000'],
  ['timestamp', '"/Date(-1)/"', '1969-12-31 23:59:59.999000'],
  ['timestamp', '"/Date(7200000+0090)/"', '1970-01-01 00:30:00.000000'],
  ['json', '{"b":1.50,"a":[9007199254740993,null]}', '{"a":[9007199254740993,null],"b":1.5}'],
  ['json', '{"@odata.type":"#X","a@odata.type":"#Y","a":1,"__metadata":{}}', '{"a":1}'],
  ['json', '{"a":1,"Owner":{"__deferred":{}}}', '{"a":1}'],
  ['json', '{"__metadata":{},"results":["x"]}', '["x"]'],
  ['json', '"123"', '"123"'],
  ['json', '"{\\"a\\":2}"', '"{\\"a\\":2}"'],
  ['json', '"1.10"', '"1.10"'],
  ['json', '"\\ud800"', '"\\ud800"'],
])('reads the %s %s as %s, and that as itself', (type, json, text) => {
  expect(read(type, json)).toBe(text);
  expect(valueReader(column(type, 'Edm.Untyped'), { isAllText: true })(text)).toBe(text);
});

it('lowers the case of a GUID and of no other text', () => {
  const guid = 'AB000000-0000-0000-0000-0000000000CD';
  expect(valueReader(column('string', 'Edm.Guid'), {})(guid)).toBe(guid.toLowerCase());
  expect(valueReader(column('string', 'Edm.String'), {})(guid)).toBe(guid);
});

it('keeps names that look like annotations when the source is not OData', () => {
  expect(valueReader(column('json'), {})({ 'a@example.com': 1 })).toBe('{"a@example.com":1}');
});

it('reads an absent column as null, even one named like a method of objects', () => {
  const readText = valueReader(column('string'), {});
  expect([readText(undefined), readText({}.constructor)]).toEqual([null, null]);
});

it.each([
  ['int', '2147483648', 'columns: { Field: bigint }'],
  ['int', '1.5', 'columns: { Field: decimal }'],
  ['bigint', '9223372036854775808', 'columns: { Field: decimal }'],
  ['decimal(38,10)', '0.123456789012', 'columns: { Field: decimal }'],
  ['decimal(5,2)', '1000', 'columns: { Field: decimal }'],
  ['decimal(38,10)', '1e60', 'columns: { Field: string }'],
  ['decimal(38,10)', '1e999999999', 'is not a number'],
  ['int', '"12abc"', 'Field: "12abc" is not a number'],
  ['int', '"0x10"', 'is not a number'],
  ['int', '[1]', 'is not a number'],
  ['int', '{"isLosslessNumber":true,"value":"1"}', 'is not a number'],
  ['double', '1e309', 'double'],
  ['double', '1e-399', 'double'],
  ['boolean', '"yes"', 'is not true or false'],
  ['string', '"a\\ud800"', 'surrogate'],
  ['date', '"2026-01-01T12:00:00Z"', 'columns: { Field: timestamp }'],
  ['date', '"2023-02-29"', 'blankDates: ["2023-02-29"]'],
  ['timestamp', '"2026-01-01T25:00:00Z"', 'is not a date'],
  ['timestamp', '1700000000', 'is not a date'],
  ['timestamp', '"/Date(9999999999999999)/"', 'is not a date'],
  ['json', `${'['.repeat(65)}${']'.repeat(65)}`, 'nests more than 64 levels'],
])('refuses the %s %s, saying %s', (type, json, advice) => {
  expect(() => read(type, json)).toThrow(UntypableValue);
  expect(() => read(type, json)).toThrow(advice);
});

describe('blank dates', () => {
  it.each([
    ['0000-00-00T00:00:00', '0000-00-00'],
    ['/Date(-62135769600000)/', '0000-12-30'],
    ['0001-01-01T00:00:00+01:00', '0001-01-01'],
    ['9999-12-31T23:00:00-05:00', '9999-12-31'],
    ['/Date(253402300800000)/', '/Date(253402300800000)/'],
  ])('refuses %s until %s is listed, as the message says', (value, sentinel) => {
    const json = JSON.stringify(value);
    expect(() => read('timestamp', json)).toThrow(`blankDates: ["${sentinel}"]`);
    expect(read('timestamp', json, [sentinel])).toBeNull();
  });

  it('blanks the whole of a listed day, only the instant of a listed time, and nothing else', () => {
    const blanks = ['1900-01-01', '2154-12-31T23:59:59Z', 'none'];
    const values = ['1900-01-01T12:00:00Z', '1899-12-31T23:30:00-01:00', '2154-12-31T23:59:59'];
    for (const value of [...values, 'none']) {
      expect(read('timestamp', `"${value}"`, blanks)).toBeNull();
    }
    expect(read('date', '"2154-12-31"', blanks)).toBe('2154-12-31');
    expect(read('date', '"1900-01-02"', blanks)).toBe('1900-01-02');
  });
});

it.each([
  ['timestamp', '2026-01-01T01:00:00.1234567+01:00', '2026-01-01 00:00:00.1234567'],
  ['timestamp', '2026-01-01T00:00:00.1234560Z', '2026-01-01 00:00:00.123456'],
  ['timestamp', '0000-00-00T00:00:00', '0000-00-00T00:00:00'],
  ['date', '2026-01-01T12:00:00Z', '2026-01-01 12:00:00.000000'],
  ['decimal(5,2)', '1234567.8910', '1234567.891'],
  ['int', 'abc', 'abc'],
  ['int', { a: 1 }, '{"a":1}'],
  ['string', 12, '12'],
  ['string', 'a\ud800', 'a\ud800'],
  ['string', undefined, null],
])('keeps all of the %s key %j', (type, raw, text) => {
  expect(keyReader(column(type))(raw)).toBe(text);
  expect(keyReader(column(type))(text)).toBe(text);
});
