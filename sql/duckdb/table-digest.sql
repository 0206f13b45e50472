{{! It reads every block, which is when DuckDB checks the block's own checksum. }}
SELECT CAST(coalesce(sum(hash(*COLUMNS(*))), 0) AS varchar) AS digest FROM "{{tablesDatabase}}"."{{table}}"
