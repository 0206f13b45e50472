{{! The table's rows that a read is about. It should have brought each one that `_is_expected`. }}
(
  SELECT t.*, {{isExpected}}{{#hasArchived}} AND t."_hash" <> {{archivedHash}}{{/hasArchived}} AS "_is_expected"
  FROM "{{tablesDatabase}}"."{{table}}" t
  {{#hints}}
  LEFT JOIN (SELECT DISTINCT k, v FROM {{> staged-batch}} line) hint ON {{matchesHint}}
  {{/hints}}
  WHERE true
  {{#company}}
    AND {{companyOfRow}} = lower({{company}})
  {{/company}}
  {{#inPartitions}}
    AND {{inPartitions}}
  {{/inPartitions}}
)
