{{! Reads the keys alone, so that the count and the merge can skip every other partition. }}
{{! The batch's own creation times would not do: one that changed would double its row. }}
SELECT DISTINCT t."{{partitionColumn}}" AS part
FROM "{{tablesDatabase}}"."{{table}}" t
JOIN {{> staged-batch}} line ON line.k = t."_key"
{{! Where keys rise with time, each file's own least and greatest value rule most files out unread. }}
WHERE {{isSought}} AND ({{#ranges}}{{stored}} BETWEEN {{lowest}} AND {{highest}} OR {{/ranges}}{{stored}} IS NULL)
