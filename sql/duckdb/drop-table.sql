DELETE FROM "{{tablesDatabase}}"."_commits" WHERE name = '{{table}}';
DROP TABLE IF EXISTS "{{tablesDatabase}}"."{{table}}__before";
DROP TABLE IF EXISTS "{{tablesDatabase}}"."{{table}}"
