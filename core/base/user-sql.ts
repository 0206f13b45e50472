// This finds a slip early, and places a WITH clause. It guards nothing: only an engine knows its
// own grammar, so each is asked what a person's SQL does before that runs.

const TEXT_OR_COMMENT = new RegExp(
  [
    /"[^"]*"/,
    /\b[eE]'(?:[^'\\]|\\[\s\S]|'')*'/,
    /'[^']*'/,
    /(?<![\w$])\$([A-Za-z_]\w*|)\$[\s\S]*?\$\1\$/,
    /--[^\r\n]*/,
    /\/\*[\s\S]*?\*\//,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

/** A person's SQL with its text and comments blanked. Everything else keeps its position. */
export function codeOf(sql: string): string {
  return sql.replace(TEXT_OR_COMMENT, (token) =>
    token.startsWith('"') ? token : ' '.repeat(token.length),
  );
}

/** Without its last semicolon, or undefined if it holds more than one statement. */
export function oneStatement(sql: string): string | undefined {
  const code = codeOf(sql).replace(/"[^"]*"/g, (name) => '_'.repeat(name.length));
  const end = code.indexOf(';');
  if (end < 0) return sql;
  return /^[\s;]*$/.test(code.slice(end)) ? sql.slice(0, end) : undefined;
}
