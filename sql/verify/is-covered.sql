{{! A parent that the copy lacks may be covered, and so may its rows. }}
({{isUnderRule}}{{#family}} OR {{parentOfRow}} NOT IN (
  SELECT {{parentKey}} FROM "{{tablesDatabase}}"."{{parentTable}}" t WHERE NOT {{coversChildren}}
){{/family}})
