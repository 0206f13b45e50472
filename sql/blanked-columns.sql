{{! For each column, the values that the batch's rows have in the table, and those that it would empty. }}
SELECT
  count(*) AS stored_rows
  {{#compared}}
  , count({{stored}}) AS had_{{position}}
  , count(CASE WHEN coalesce(line.v[{{position}}], '') = '' THEN {{stored}} END) AS blanked_{{position}}
  {{/compared}}
FROM {{> stored-rows}} t
JOIN {{> staged-batch}} line ON line.k = t."_key"
WHERE line.h <> ''
