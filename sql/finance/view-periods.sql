{{! Totals by period and group. For a closed period, reported plus net is current. }}
SELECT
  e."_period",
  {{#groups}}
  e."{{name}}",
  {{/groups}}
  {{#amounts}}
  {{#unknownCurrency}}
  CAST(NULL AS {{type}}) AS "_reported_{{name}}", CAST(NULL AS {{type}}) AS "_net_{{name}}",
  CAST(NULL AS {{type}}) AS "_gross_{{name}}", CAST(NULL AS {{type}}) AS "_current_{{name}}",
  {{/unknownCurrency}}
  {{^unknownCurrency}}
  CASE WHEN c."name" IS NOT NULL THEN coalesce(sum(CASE WHEN "_kind" = 'reported' THEN e."{{name}}" END), 0) END AS "_reported_{{name}}",
  coalesce(sum(CASE WHEN "_kind" = 'change' THEN e."{{name}}" END), 0) AS "_net_{{name}}",
  coalesce(sum(CASE WHEN "_kind" = 'change' THEN abs(e."{{name}}") END), 0) AS "_gross_{{name}}",
  coalesce(sum(CASE WHEN "_kind" = 'current' THEN e."{{name}}" END), 0) AS "_current_{{name}}",
  {{/unknownCurrency}}
  {{#judgedUpTo}}
  sum(CASE WHEN "_kind" = 'reported' THEN abs(e."{{name}}") END) AS "_turnover_{{name}}",
  sum(CASE WHEN "_learned_at" <= TIMESTAMP '{{judgedUpTo}}' THEN abs(e."{{name}}") END) AS "_reviewed_{{name}}",
  {{/judgedUpTo}}
  {{/amounts}}
  count(CASE WHEN "_kind" = 'reported' THEN 1 END) AS "_rows_reported",
  count(CASE WHEN "_kind" = 'current' THEN 1 END) AS "_rows_current",
  CAST(c."closed_at" AS timestamp) AS "_closed_at"
FROM {{> finance/entries}} e
LEFT JOIN {{> finance/closes}} c ON c."name" = e."_period"
{{#judgedUpTo}}
WHERE c."name" IS NOT NULL
{{/judgedUpTo}}
GROUP BY e."_period", c."name", c."closed_at"{{#groups}}, e."{{name}}"{{/groups}}
