{{! The keys of the companies that the settings do not list. }}
SELECT t."_key"
FROM "{{tablesDatabase}}"."{{table}}" t
WHERE {{companyOfRow}} NOT IN ({{listed}})
ORDER BY t."_key"
LIMIT {{maxRows}}
