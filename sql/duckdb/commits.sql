{{! Each table, with its last commit if it has had one, and the mark of each entity's views. }}
SELECT coalesce(t.table_name, c.name) AS name, c.token, CAST(c.number AS varchar) AS number
FROM (SELECT table_name FROM duckdb_tables() WHERE schema_name = '{{tablesDatabase}}') t
FULL JOIN "{{tablesDatabase}}"."_commits" c ON c.name = t.table_name
WHERE t.table_name IS NOT NULL OR c.number IS NULL
