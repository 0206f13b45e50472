{{! The audits of many commit records: each row as it was when it left. It runs while the table is as it was before them. }}
SELECT
  b."_entry", b."_key"
  {{#audited}}
  , {{value}} AS "{{name}}"
  {{/audited}}
FROM (
  SELECT
    s."_entry", s."_key"
    {{#columns}}
    , CASE WHEN s."_hash" IS NULL THEN t."{{name}}" ELSE {{updated}} END AS "{{name}}"
    {{/columns}}
  FROM (
    SELECT
      line.e AS "_entry", line.k AS "_key", line.earlier_h AS "_hash", line.deletes > 1 AS "_was_deleted"
      {{#columns}}
      , {{staged}} AS "{{name}}"
      {{/columns}}
    FROM (
      SELECT
        k, e, gone, earlier_h, lag(v) OVER (PARTITION BY k ORDER BY e) AS v,
        count(CASE WHEN gone THEN 1 END) OVER (PARTITION BY k ORDER BY e) AS deletes
      FROM {{> replayed-changes}} changes
      WHERE k IN (SELECT k FROM {{> staged-batch}} tombstones WHERE gone)
    ) line
    WHERE line.gone AND line.e IN ({{entries}})
  ) s
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = s."_key"
  WHERE s."_hash" IS NOT NULL OR t."_key" IS NOT NULL
) b
ORDER BY b."_entry", b."_key"
