{{! Adds the versions that one merge wrote. An empty hash records that a key left the table. }}
MERGE INTO "{{tablesDatabase}}"."{{history}}" h
USING (
  SELECT
    {{#hasDeletes}}coalesce(t."_key", known."_key"){{/hasDeletes}}{{^hasDeletes}}t."_key"{{/hasDeletes}} AS "_key",
    coalesce(t."_hash", '') AS "_hash"
    {{#columns}}
    , t."{{name}}"
    {{/columns}}
  FROM (
    SELECT * FROM "{{tablesDatabase}}"."{{table}}" t
    WHERE true
    {{#confinedTo}}
      AND t."_loaded_at" = TIMESTAMP '{{loadedAt}}'
    {{/confinedTo}}
    {{#part}}
      AND {{ofTarget}}
    {{/part}}
  ) t
  {{#hasDeletes}}
  FULL JOIN (
    {{#confinedTo}}
    SELECT b."_key" FROM {{> table-before}} b
    LEFT JOIN {{> table-after}} a ON a."_key" = b."_key"
    WHERE a."_key" IS NULL
    {{/confinedTo}}
    {{^confinedTo}}
    SELECT "_key" FROM "{{tablesDatabase}}"."{{history}}"
    GROUP BY "_key" HAVING max_by("_hash", "_loaded_at") <> ''
    {{/confinedTo}}
  ) known ON known."_key" = t."_key"
  {{/hasDeletes}}
  WHERE t."_loaded_at" = TIMESTAMP '{{loadedAt}}'{{#hasDeletes}} OR t."_key" IS NULL{{/hasDeletes}}
) s ON h."_key" = s."_key" AND h."_loaded_at" = TIMESTAMP '{{loadedAt}}'{{#part}} AND {{ofHistory}}{{/part}}
WHEN NOT MATCHED
{{> history/in-part}}
THEN
  INSERT ("_key", "_hash", "_loaded_at", "_run_id"{{#columns}}, "{{name}}"{{/columns}})
  VALUES (s."_key", s."_hash", TIMESTAMP '{{loadedAt}}', {{runId}}{{#columns}}, s."{{name}}"{{/columns}})
