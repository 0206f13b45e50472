{{! A carried close is read in the former copy's own columns and keys, which are those of its responses. }}
SELECT {{#columns}}r."{{name}}", {{/columns}}r."_loaded_at", r."_run_id", r."_key"
{{^isCarried}}
FROM "{{viewsDatabase}}"."{{view}}_reported" r
WHERE r."_period" = {{period}}
{{/isCarried}}
{{#isCarried}}
FROM (
  SELECT {{> history/shown-columns}}, t."_key"
  FROM {{> history/versions}} t
  WHERE {{> evidence/in-period}}
    AND t."_loaded_at" <= TIMESTAMP '{{cut}}'
    AND (t."_superseded_at" IS NULL OR t."_superseded_at" > TIMESTAMP '{{cut}}')
) r
{{/isCarried}}
ORDER BY {{#keys}}r."{{name}}", {{/keys}}r."_key"
