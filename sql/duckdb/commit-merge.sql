{{! DuckDB keeps no snapshots, so the rows that leave are set aside in the merge's own transaction. }}
BEGIN;
{{#keepsBefore}}
CREATE TEMP TABLE rows_before AS SELECT * FROM "{{tablesDatabase}}"."{{table}}";
{{/keepsBefore}}
{{^parts}}
{{merge}};
{{/parts}}
{{#parts}}
SET VARIABLE parts = {{count}};
{{#each}}
SET VARIABLE part = {{.}};
{{merge}};
{{/each}}
RESET VARIABLE parts;
{{/parts}}
{{#keepsBefore}}
CREATE OR REPLACE TABLE {{> table-before}} AS
SELECT * FROM rows_before ANTI JOIN "{{tablesDatabase}}"."{{table}}" USING ("_key");
DROP TABLE rows_before;
{{/keepsBefore}}
DELETE FROM "{{tablesDatabase}}"."_commits" WHERE name = '{{table}}';
INSERT INTO "{{tablesDatabase}}"."_commits" VALUES ('{{table}}', '{{token}}', {{number}})
