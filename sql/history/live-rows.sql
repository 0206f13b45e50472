{{#asOf}}
(SELECT * FROM {{> history/versions}} v WHERE v."_superseded_at" IS NULL)
{{/asOf}}
{{^asOf}}
{{^carriesArchivedUntil}}
"{{tablesDatabase}}"."{{table}}"
{{/carriesArchivedUntil}}
{{#carriesArchivedUntil}}
(
  SELECT "_key", "_hash", "_loaded_at", "_run_id"{{#stored}}, "{{name}}"{{/stored}}
  FROM "{{tablesDatabase}}"."{{table}}"
  UNION ALL
  {{! The rows that former copies hold as archived. }}
  SELECT "_key", "_hash", "_loaded_at", "_run_id"{{#stored}}, "{{name}}"{{/stored}}
  FROM {{> history/versions}} v
  WHERE "_hash" = {{archivedHash}} AND "_superseded_at" IS NULL AND "_loaded_at" < TIMESTAMP '{{carriesArchivedUntil}}'
)
{{/carriesArchivedUntil}}
{{/asOf}}
