{{! Adds the versions of many commit records. It runs while the table is as it was before them. }}
MERGE INTO "{{tablesDatabase}}"."{{history}}" h
USING (
  SELECT
    s."_key", s."_hash", s."_run_id", s."_loaded_at"
    {{#columns}}
    , {{updated}} AS "{{name}}"
    {{/columns}}
  FROM (
    SELECT
      line.k AS "_key", line.h AS "_hash", line.r AS "_run_id",
      CAST(line.t AS timestamp(6)) AS "_loaded_at", line.earlier_h AS "_earlier_hash",
      bool_or(line.gone) OVER (PARTITION BY line.k ORDER BY line.e) AS "_was_deleted"
      {{#columns}}
      , {{#isKept}}CASE WHEN {{isKept}} THEN kept."{{name}}" ELSE {{staged}} END{{/isKept}}{{^isKept}}{{staged}}{{/isKept}} AS "{{name}}"
      {{/columns}}
    FROM {{> replayed-changes}} line
    {{#isKept}}
    {{> join-kept-rows}}
    {{/isKept}}
  ) s
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = s."_key"{{#part}} AND {{ofTarget}}{{/part}}
  WHERE s."_earlier_hash" IS NOT NULL OR s."_hash" <> coalesce(t."_hash", '')
) s ON h."_key" = s."_key" AND h."_loaded_at" = s."_loaded_at"{{#part}} AND {{ofHistory}}{{/part}}
WHEN NOT MATCHED THEN
  INSERT ("_key", "_hash", "_loaded_at", "_run_id"{{#columns}}, "{{name}}"{{/columns}})
  VALUES (s."_key", s."_hash", s."_loaded_at", s."_run_id"{{#columns}}, s."{{name}}"{{/columns}})
