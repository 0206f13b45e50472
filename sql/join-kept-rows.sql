{{! An archived row's line has no values, so they come from the table. }}
{{! A MERGE clause of its own would be simpler, but Athena cannot compile a fourth for a wide table. }}
LEFT JOIN (
  SELECT t.* FROM "{{tablesDatabase}}"."{{table}}" t
  WHERE t."_key" IN (SELECT k FROM {{> staged-batch}} archived WHERE h = {{archivedHash}})
    {{#inPartitions}}AND {{inPartitions}}{{/inPartitions}}{{#part}} AND {{ofTarget}}{{/part}}
) kept ON kept."_key" = line.k
