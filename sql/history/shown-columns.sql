{{#columns}}
{{value}} AS "{{name}}",
{{/columns}}
CAST(t."_loaded_at" AS timestamp) AS "_loaded_at",
t."_run_id"
{{> archived-at}}
