{{! For each column, the values that the table holds, and those that the batch would turn to null. }}
SELECT
  count(*) AS stored_rows
  {{#compared}}
  , count({{stored}}) AS had_{{position}}
  , count(CASE WHEN line.h <> '' AND line.v[{{position}}] IS NULL THEN {{stored}} END) AS blanked_{{position}}
  {{/compared}}
FROM {{> stored-rows}} t
{{#isPoll}}LEFT {{/isPoll}}JOIN {{> staged-batch}} line ON line.k = t."_key"
