{{! The last version of every row that the copy has ever held. }}
SELECT
  {{#columns}}
  {{value}} AS "{{nameBesideMarks}}",
  {{/columns}}
  CAST(t."_loaded_at" AS timestamp) AS "_loaded_at",
  t."_run_id",
  CAST(t."_superseded_at" AS timestamp) AS "deleted_at",
  t."_superseded_at" IS NULL AS "is_active"
  {{> archived-at}}
FROM (
  SELECT v.*, row_number() OVER (PARTITION BY v."_key" ORDER BY v."_loaded_at" DESC) AS "_newest"
  FROM {{> history/versions}} v
) t
WHERE t."_newest" = 1
