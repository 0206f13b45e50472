/**
 * Where the list separator is a semicolon, as in much of Europe, a spreadsheet splits inside our
 * cells. A sign alone is left as it is, being far more often a bullet or a phone number.
 */
const FORMULA_AFTER_SEPARATOR = /(?<=[;\t\r\n])"*(=|[+\-@](?=[^;\t\r\n]*[(|!]))/g;

/** A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text. */
export function defused(text: string): string {
  const startsLikeFormula = /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text);
  const isNegativeNumber = /^-\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text);
  const whole = startsLikeFormula && !isNegativeNumber ? `'${text}` : text;
  return whole.replace(FORMULA_AFTER_SEPARATOR, "'$&");
}
