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
LEFT JOIN (
  SELECT DISTINCT {{parentKey}} AS parent_key
  FROM "{{tablesDatabase}}"."{{parentTable}}" t
  WHERE {{coversChildren}}
) covered ON covered.parent_key = {{parentOfRow}}
{{! A row that left while another stays under its parent was deleted. }}
LEFT JOIN (
  SELECT {{parentOfLine}} AS parent_key, min(line.k) AS k
  FROM {{> staged-batch}} line
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = line.k
  GROUP BY 1
) sibling ON sibling.parent_key = covered.parent_key
{{/coverage.family}}
WHERE line.k IS NULL AND t."_is_expected"
ORDER BY {{#coverage}}"_is_covered", {{/coverage}}t."_key"{{#limit}} LIMIT {{limit}}{{/limit}}
