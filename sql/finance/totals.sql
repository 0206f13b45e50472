{{! From the table itself, so that what its history reports can be checked against them later. }}
{{! The rows in no period come as one more group. }}
SELECT
  "_period",
  {{#groups}}
  "{{name}}",
  {{/groups}}
  {{#amounts}}
  coalesce(sum("{{name}}"), 0) AS "{{name}}",
  {{/amounts}}
  count(*) AS "_rows"
FROM (
  SELECT
    t."_period"
    {{#groups}}
    , CASE WHEN t."_period" IS NOT NULL THEN {{value}} END AS "{{name}}"
    {{/groups}}
    {{#amounts}}
    , CASE WHEN t."_period" IS NOT NULL THEN {{cast}}({{value}} AS {{type}}) END AS "{{name}}"
    {{/amounts}}
  FROM {{> finance/placed-rows}} t
  WHERE t."_period" = {{closing}} OR t."_period" IS NULL
) placed
GROUP BY "_period"{{#groups}}, "{{name}}"{{/groups}}
LIMIT {{maxRows}}
