{{! What the file holds apart from our tables. A table has no definition that could be made again. }}
SELECT schema_name, view_name, sql FROM duckdb_views() WHERE database_name = '{{stored}}' AND NOT internal
UNION ALL
SELECT schema_name, table_name, NULL FROM duckdb_tables()
WHERE database_name = '{{stored}}' AND schema_name <> '{{tablesDatabase}}'
