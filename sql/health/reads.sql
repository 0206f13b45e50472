{{! One row for each read of a run: a poll, a sweep, or either of them for one company. }}
SELECT
  {{text}}(line, '$.runId') AS run_id,
  {{text}}(line, '$.view') AS view_name,
  {{text}}(item, '$.readId') AS read_id,
  {{text}}(item, '$.company') AS company,
  {{text}}(item, '$.kind') AS kind,
  {{text}}(item, '$.ending') AS ending,
  CAST(translate({{text}}(line, '$.endedAt'), 'TZ', ' ') AS timestamp) AS run_ended_at,
  CAST({{text}}(item, '$.sourceCount') AS bigint) AS source_count,
  CAST({{text}}(item, '$.rowsRead') AS bigint) AS rows_read,
  CAST({{text}}(item, '$.inserted') AS bigint) AS inserted,
  CAST({{text}}(item, '$.updated') AS bigint) AS updated,
  CAST({{text}}(item, '$.unchanged') AS bigint) AS unchanged,
  CAST({{text}}(item, '$.deleted') AS bigint) AS deleted,
  CAST({{text}}(item, '$.deadLettered') AS bigint) AS dead_lettered,
  CAST({{text}}(item, '$.nearMisses') AS bigint) AS near_misses,
  CAST({{text}}(item, '$.unstampedChanges') AS bigint) AS unstamped_changes,
  CAST({{json}}(json_extract(item, '$.timeByStepMs')) AS varchar) AS time_by_step_ms,
  coalesce(CAST({{text}}(item, '$.archived') AS bigint), 0) AS archived
FROM {{> run-lines}} runs
CROSS JOIN UNNEST(CAST(json_extract(line, '$.reads') AS json ARRAY)) AS reads (item)
