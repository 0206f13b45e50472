{{! The keys of the rows that one side has more often than the other. A row is held only as its hash. }}
WITH both_sides AS (
  SELECT 1 AS side, {{> files/row-and-key}} FROM {{served}}
  UNION ALL
  SELECT -1, {{> files/row-and-key}} FROM {{fromRaw}}
),
differing AS (
  SELECT DISTINCT any_value(row_key) AS row_key FROM both_sides GROUP BY row_hash HAVING sum(side) <> 0
)
SELECT row_key, count(*) OVER () FROM differing ORDER BY row_key LIMIT {{shown}}
