{{! No view shows these, but a later merge goes by them. }}
SELECT "_key", "_hash" FROM "{{tablesDatabase}}"."{{table}}"
