unhex(sha256(to_json([
  {{#columns}}
  CAST({{#isTime}}TRY_CAST({{name}} AS timestamp){{/isTime}}{{^isTime}}{{name}}{{/isTime}} AS varchar),
  {{/columns}}
]))) AS row_hash,
concat_ws(', '{{#keys}}, {{.}}{{/keys}}, NULL) AS row_key
