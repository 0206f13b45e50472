{{! The batch's keys as a few ranges, but for those in the partitions that are opened anyway. }}
WITH sought AS (
  SELECT {{staged}} AS ordered
  FROM {{> staged-batch}} line
  {{#inPartitions}}
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = line.k AND {{inPartitions}}
  {{/inPartitions}}
  WHERE {{isSought}}{{#inPartitions}} AND t."_key" IS NULL{{/inPartitions}}
)
SELECT min(ordered) AS lowest, max(ordered) AS highest, count(*) AS sought_rows
FROM (
  {{#isNumber}}
  {{! Cut at the widest gaps, so that one old key among new ones does not open every file between them. }}
  SELECT ordered, count(CASE WHEN widest < {{maxRanges}} THEN 1 END) OVER (ORDER BY ordered) AS nth
  FROM (
    SELECT ordered, row_number() OVER (ORDER BY gap DESC NULLS LAST, ordered) AS widest
    FROM (
      SELECT ordered, CAST(ordered AS double) - lag(CAST(ordered AS double)) OVER (ORDER BY ordered) AS gap
      FROM sought
    ) gaps
  ) ranked
  {{/isNumber}}
  {{^isNumber}}
  SELECT ordered, ntile({{maxRanges}}) OVER (ORDER BY ordered) AS nth FROM sought
  {{/isNumber}}
) numbered
GROUP BY nth
ORDER BY nth
