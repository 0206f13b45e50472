{{! What a table's digest depends on, beside its rows. }}
SELECT table_name AS name, version() || md5(string_agg(column_name || data_type, ',' ORDER BY column_index)) AS shape
FROM duckdb_columns()
WHERE schema_name = '{{tablesDatabase}}' AND table_name <> '_commits'
GROUP BY table_name
