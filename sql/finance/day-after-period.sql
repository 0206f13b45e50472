{{#hasFiscalPeriods}}
CASE
  {{#fiscalPeriods}}
  WHEN {{day}} < DATE '{{before}}' THEN DATE '{{before}}'
  {{/fiscalPeriods}}
END
{{/hasFiscalPeriods}}
{{^hasFiscalPeriods}}
CAST(date_trunc('month', {{day}}) + INTERVAL '1' MONTH AS date)
{{/hasFiscalPeriods}}
