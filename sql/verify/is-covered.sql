{{! A parent that the copy lacks may be covered, and so may its rows. }}
{{! A row may name its parent in another letter case, but one of exactly that name comes first. }}
({{isUnderRule}}{{#family}} OR lower({{parentOfRow}}) NOT IN (
  SELECT lower({{parentKey}}) FROM "{{tablesDatabase}}"."{{parentTable}}" t WHERE NOT {{coversChildren}}
) OR {{parentOfRow}} IN (
  SELECT {{parentKey}} FROM "{{tablesDatabase}}"."{{parentTable}}" t WHERE {{coversChildren}}
){{/family}})
