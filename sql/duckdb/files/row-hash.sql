sha256({{salt}} || to_json([
  {{#columns}}
  CAST({{#isTime}}TRY_CAST({{name}} AS timestamp){{/isTime}}{{^isTime}}{{name}}{{/isTime}} AS varchar),
  {{/columns}}
]))
