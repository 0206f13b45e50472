{{! The partitions with rows of a read's days, where the days alone cannot tell. }}
{{! Each file's least and greatest creation time rule the others out unread. }}
SELECT t."{{partitionColumn}}" AS part
FROM "{{tablesDatabase}}"."{{table}}" t
WHERE {{madeOnEndlessDays}}
UNION
{{! A row that was last served with no creation time is there, though it may have kept the one it had. }}
SELECT t."{{partitionColumn}}"
FROM "{{tablesDatabase}}"."{{table}}" t
WHERE {{inUndatedPartition}} AND ({{madeOnDays}})
