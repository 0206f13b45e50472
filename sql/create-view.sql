{{! Athena copies no timestamp(6) into a Hive table or a Parquet file, and `_loaded_at` has only milliseconds. }}
CREATE OR REPLACE VIEW "{{viewsDatabase}}"."{{view}}" AS
SELECT
  {{#columns}}
  {{value}} AS "{{name}}",
  {{/columns}}
  CAST(t."_loaded_at" AS timestamp) AS "_loaded_at",
  t."_run_id"
  {{> archived-at}}
FROM "{{tablesDatabase}}"."{{table}}" t
