{{! The keys of the companies that the settings do not list. Archived rows stay, since no read could bring them back. }}
SELECT t."_key"
FROM "{{tablesDatabase}}"."{{table}}" t
WHERE {{companyOfRow}} NOT IN ({{listed}}){{#hasArchived}} AND t."_hash" <> {{archivedHash}}{{/hasArchived}}
ORDER BY t."_key"
LIMIT {{maxRows}}
