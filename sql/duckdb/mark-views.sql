BEGIN;
DELETE FROM "{{tablesDatabase}}"."_commits" WHERE name = '{{name}}';
INSERT INTO "{{tablesDatabase}}"."_commits" VALUES ('{{name}}', '{{mark}}', NULL);
COMMIT
