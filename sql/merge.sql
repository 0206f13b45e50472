{{! Newest version per key; updates only where the hash differs; deletes only tombstones. }}
{{! There is no rule for rows that the batch lacks, so a batch that cannot be read deletes nothing. }}
MERGE INTO "{{tablesDatabase}}"."{{table}}" t
USING (
  SELECT
    line.k AS "_key", line.h AS "_hash", line.gone AS "_gone"
    {{#columns}}
    , {{#isKept}}CASE WHEN {{isKept}} THEN kept."{{name}}" ELSE {{staged}} END{{/isKept}}{{^isKept}}{{staged}}{{/isKept}} AS "{{name}}"
    {{/columns}}
  {{#hasRepeats}}
  FROM (
    SELECT k, h, gone, v, row_number() OVER (PARTITION BY k ORDER BY n DESC) AS newest
    FROM {{> staged-batch}} versions{{#part}} WHERE {{ofLine}}{{/part}}
  ) line
  {{/hasRepeats}}
  {{^hasRepeats}}
  FROM {{> staged-batch}} line
  {{/hasRepeats}}
  {{#isKept}}
  {{> join-kept-rows}}
  {{/isKept}}
  WHERE (line.gone OR line.h <> ''){{#hasRepeats}} AND line.newest = 1{{/hasRepeats}}{{^hasRepeats}}{{#part}} AND {{ofLine}}{{/part}}{{/hasRepeats}}
  {{#isKept}}
    AND (NOT {{isKept}} OR kept."_key" IS NOT NULL)
  {{/isKept}}
) s ON t."_key" = s."_key"{{#inPartitions}} AND {{inPartitions}}{{/inPartitions}}{{#part}} AND {{ofTarget}}{{/part}}
WHEN MATCHED AND s."_gone" THEN DELETE
WHEN MATCHED AND t."_hash" <> s."_hash" THEN UPDATE SET
  "_hash" = s."_hash", "_loaded_at" = TIMESTAMP '{{loadedAt}}', "_run_id" = {{runId}}
  {{#columns}}
  , "{{name}}" = {{updated}}
  {{/columns}}
WHEN NOT MATCHED AND NOT s."_gone" THEN
  INSERT ("_key", "_hash", "_loaded_at", "_run_id"{{#columns}}, "{{name}}"{{/columns}})
  VALUES (s."_key", s."_hash", TIMESTAMP '{{loadedAt}}', {{runId}}{{#columns}}, s."{{name}}"{{/columns}})
