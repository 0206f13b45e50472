{{! The keys that the table has and a read lacks. They are candidates, never deletes. }}
{{! Those that an `archive` rule covers come last. }}
SELECT
  t."_key"{{#createdDay}}, {{createdDay}} AS created_day{{/createdDay}}
  {{#coverage}}
  , {{isUnderRule}}{{#family}} OR (covered.parent_key IS NOT NULL AND sibling.k IS NULL){{/family}} AS "_is_covered"
  {{#family}}
  , sibling.k AS "_sibling"
  {{/family}}
  {{/coverage}}
FROM {{> stored-rows}} t
LEFT JOIN {{> staged-batch}} line ON line.k = t."_key"
{{#coverage.family}}
{{! A row may name its parent in another letter case, unless two parents differ only in that. }}
LEFT JOIN (
  SELECT parent_key, covers, is_archived, count(*) OVER (PARTITION BY lower(parent_key)) AS namesakes
  FROM (
    SELECT {{parentKey}} AS parent_key, bool_or({{coversChildren}}) AS covers, bool_and({{isParentArchived}}) AS is_archived
    FROM "{{tablesDatabase}}"."{{parentTable}}" t
    GROUP BY 1
  ) parents
) covered ON lower(covered.parent_key) = lower({{parentOfRow}}) AND covered.covers
  AND (covered.namesakes = 1 OR covered.parent_key = {{parentOfRow}})
{{! A row that left while another stays under its parent was deleted, if the source still has that parent. }}
LEFT JOIN (
  SELECT {{parentOfLine}} AS parent_key, min(line.k) AS k
  FROM {{> staged-batch}} line
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = line.k
  GROUP BY 1
) sibling ON sibling.parent_key = {{parentOfRow}} AND NOT covered.is_archived
{{/coverage.family}}
WHERE line.k IS NULL AND t."_is_expected"
ORDER BY {{#coverage}}"_is_covered", {{/coverage}}t."_key"{{#limit}} LIMIT {{limit}}{{/limit}}
