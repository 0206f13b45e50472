const LEFT_OUT = '…';

/** The classes of error in which DuckDB and Athena quote the value that they stumbled on. */
const ABOUT_A_VALUE =
  /\b((?:Conversion|Invalid Input|Invalid type|Out of Range|Constraint|Decimal|Mismatch Type) Error|INVALID_(?:CAST_ARGUMENT|FUNCTION_ARGUMENT|ARGUMENTS)|NUMERIC_VALUE_OUT_OF_RANGE|GENERIC_\w+_ERROR|HIVE_(?:BAD_DATA|CURSOR_ERROR)|BAD_DATA)\b.*/s;

/**
 * Each place where a message quotes a row, or words of the source or the engine that may. A value
 * can hold anything, so each cut runs to the last place where the quote could end.
 */
const CUTS: readonly (readonly [RegExp, string])[] = [
  [/(must return no rows, and returns [\d,]+ rows?)[,:].*/s, '$1. `truecopy status` shows some.'],
  [
    /(could not be typed;.*? Key \[(?:"(?:[^"\\]|\\.)*"|[^"\]])*\])(: [^\s:]+(?=: ))?.*?((?: `truecopy dead-letters` lists them\.)?)$/s,
    '$1$2.$3',
  ],
  [/(the source sent (?:a row|one) of ).*(?=\. (?:Spell|Check) )/s, `$1${LEFT_OUT}`],
  [
    /(answered \d{3}[\w' -]*|an error(?: sent as a success| in XML)?|is not JSON|a usable answer) \(.*\)/s,
    `$1 (${LEFT_OUT})`,
  ],
  [ABOUT_A_VALUE, `$1: ${LEFT_OUT}`],
];

/**
 * A problem's message for a page or an email that gets forwarded: keys, names and totals, and nothing
 * that a row holds. It works on the text, since journals keep the messages of every release.
 */
export function withoutValues(message: string): string {
  const cut = CUTS.reduce((rest, [quote, kept]) => rest.replace(quote, kept), message);
  if (cut === message || !cut.includes(LEFT_OUT)) return cut;
  return `${cut} \`truecopy report --values\` has the whole message.`;
}
