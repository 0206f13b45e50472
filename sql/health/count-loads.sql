SELECT
  count(*) AS live_rows,
  count(CASE WHEN "_loaded_at" = TIMESTAMP '{{loadedAt}}' THEN 1 END) AS rows_then,
  count(CASE WHEN "_loaded_at" > TIMESTAMP '{{loadedAt}}' THEN 1 END) AS rows_later
FROM "{{database}}"."{{table}}"
