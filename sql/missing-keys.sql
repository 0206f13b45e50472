{{! The keys that the table has and a read lacks. They are candidates, never deletes. }}
{{! Those that an `archive` rule covers come last. }}
SELECT
  t."_key"{{#createdDay}}, {{createdDay}} AS created_day{{/createdDay}}
  {{#coverage}}
  , {{isUnderRule}}{{#family}} OR gone.parent_key IS NOT NULL{{/family}} AS "_is_covered"
  {{/coverage}}
FROM {{> stored-rows}} t
LEFT JOIN {{> staged-batch}} line ON line.k = t."_key"
{{#coverage.family}}
{{! A row that left while others stayed under its parent was deleted. }}
LEFT JOIN (
  SELECT {{parentKey}} AS parent_key
  FROM "{{tablesDatabase}}"."{{parentTable}}" t
  WHERE {{coversChildren}}
  EXCEPT
  SELECT {{parentOfLine}}
  FROM {{> staged-batch}} line
  LEFT JOIN "{{tablesDatabase}}"."{{table}}" t ON t."_key" = line.k
) gone ON gone.parent_key = {{parentOfRow}}
{{/coverage.family}}
WHERE line.k IS NULL AND t."_is_expected"
ORDER BY {{#coverage}}"_is_covered", {{/coverage}}t."_key"{{#limit}} LIMIT {{limit}}{{/limit}}
