SELECT view_name, sql FROM duckdb_views() WHERE schema_name = '{{viewsDatabase}}' AND NOT internal
