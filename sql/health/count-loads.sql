SELECT
  count(*) AS live_rows,
  {{#hasArchived}}
  count(CASE WHEN "_hash" = {{archivedHash}} THEN 1 END) AS archived_rows,
  {{/hasArchived}}
  count(CASE WHEN "_loaded_at" = TIMESTAMP '{{loadedAt}}' THEN 1 END) AS rows_then,
  count(CASE WHEN "_loaded_at" > TIMESTAMP '{{loadedAt}}' THEN 1 END) AS rows_later
FROM "{{database}}"."{{table}}"
