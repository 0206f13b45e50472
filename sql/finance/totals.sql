{{! From the table itself, so that what its history reports can be checked against them later. }}
SELECT
  count(CASE WHEN t."_period" = {{closing}} THEN 1 END) AS "_rows",
  {{#amounts}}
  coalesce(sum(CASE WHEN t."_period" = {{closing}} THEN {{cast}}({{value}} AS {{type}}) END), 0) AS "{{name}}",
  {{/amounts}}
  count(CASE WHEN t."_period" IS NULL THEN 1 END) AS "_rows_in_no_period"
FROM {{> finance/placed-rows}} t
