{{! Does what the merges of many commit records did, in one statement. }}
{{! A row keeps the run and time of the entry that last changed it, not of the last that read it. }}
MERGE INTO "{{tablesDatabase}}"."{{table}}" t
USING (
  SELECT
    line.k AS "_key", line.h AS "_hash", line.gone AS "_gone", line.r AS "_run_id",
    CAST(line.t AS timestamp(6)) AS "_loaded_at",
    line.changes AS "_changes", line.was_deleted AS "_was_deleted"
    {{#columns}}
    , {{#isKept}}CASE WHEN {{isKept}} THEN kept."{{name}}" ELSE {{staged}} END{{/isKept}}{{^isKept}}{{staged}}{{/isKept}} AS "{{name}}"
    {{/columns}}
  FROM (
    SELECT
      k, h, gone, v, r, t,{{#isKept}} earlier_h, nth,{{/isKept}}
      row_number() OVER (PARTITION BY k ORDER BY e DESC) AS latest,
      count(*) OVER (PARTITION BY k) AS changes,
      bool_or(gone) OVER (PARTITION BY k) AS was_deleted
    FROM {{> replayed-changes}} changes
  ) line
  {{#isKept}}
  {{> join-kept-rows}}
  {{/isKept}}
  WHERE line.latest = 1
) s ON t."_key" = s."_key"{{#part}} AND {{ofTarget}}{{/part}}
WHEN MATCHED AND s."_gone" THEN DELETE
WHEN MATCHED AND (t."_hash" <> s."_hash" OR s."_changes" > 1) THEN UPDATE SET
  "_hash" = s."_hash", "_loaded_at" = s."_loaded_at", "_run_id" = s."_run_id"
  {{#columns}}
  , "{{name}}" = {{updated}}
  {{/columns}}
WHEN NOT MATCHED AND NOT s."_gone" THEN
  INSERT ("_key", "_hash", "_loaded_at", "_run_id"{{#columns}}, "{{name}}"{{/columns}})
  VALUES (s."_key", s."_hash", s."_loaded_at", s."_run_id"{{#columns}}, s."{{name}}"{{/columns}})
