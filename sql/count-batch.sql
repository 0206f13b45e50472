{{! Counts a batch against its table, per company: the preflight and the plan in one query. }}
WITH s AS (
  SELECT
    k,
    count(*) AS copies,
    max_by(h, n) AS h,
    bool_or(gone) AS gone,
    {{#stamp}}
    max_by(coalesce({{staged}}, TIMESTAMP '0001-01-01 00:00:00'), n) AS stamp,
    {{/stamp}}
    {{#hasMicroseconds}}
    bool_or({{hasMicroseconds}}) AS has_microseconds,
    {{/hasMicroseconds}}
    {{#destination}}
    max_by({{ofLine}}, n) AS destination,
    {{/destination}}
    {{#archiveDate}}
    max_by({{staged}}, n) AS archive_date,
    {{/archiveDate}}
    min(h) <> max(h) AS is_conflicting
  FROM {{> staged-batch}} line
  GROUP BY k
),
pairs AS (
  SELECT
    {{companyOfPair}} AS company,
    s.k, s.h, s.copies, s.gone, s.is_conflicting, t."_key" AS stored_key,
    coalesce(t."_hash" = {{archivedHash}}, false) AS was_archived,
    {{#archiveDate}}
    s.archive_date <> {{stored}} AS is_redated,
    {{/archiveDate}}
    {{#createdDay}}
    {{createdDay}} AS created_day,
    {{/createdDay}}
    {{#hasMicroseconds}}
    s.has_microseconds,
    {{/hasMicroseconds}}
    {{#stamp}}
    {{! A row that leaves for the archive or returns from it says nothing about stamps. }}
    CASE WHEN {{archivedHash}} NOT IN (s.h, t."_hash") THEN s.stamp END AS stamp,
    coalesce({{stored}}, TIMESTAMP '0001-01-01 00:00:00') AS stored_stamp,
    {{/stamp}}
    {{#destination}}
    s.destination,
    {{/destination}}
    CASE
      WHEN s.k IS NULL AND t."_hash" = {{archivedHash}} THEN 'kept'
      WHEN s.k IS NULL THEN CASE WHEN t."_is_expected" THEN 'missing' ELSE 'elsewhere' END
      WHEN s.gone THEN CASE WHEN t."_key" IS NULL THEN 'already gone' ELSE 'deleted' END
      WHEN s.h = '' THEN 'untyped'
      WHEN t."_key" IS NULL THEN 'inserted'
      WHEN t."_hash" <> s.h THEN 'updated'
      ELSE 'unchanged'
    END AS fate
  FROM s
  {{#findsMissing}}FULL{{/findsMissing}}{{^findsMissing}}LEFT{{/findsMissing}} JOIN {{> stored-rows}} t ON t."_key" = s.k
)
SELECT
  min(coalesce(k, stored_key)) AS any_key,
  coalesce(sum(copies), 0) AS staged_rows,
  count(CASE WHEN NOT gone THEN 1 END) AS staged_keys,
  count(CASE WHEN is_conflicting THEN 1 END) AS conflicting,
  count(CASE WHEN fate = 'inserted' THEN 1 END) AS inserted,
  count(CASE WHEN fate = 'updated' THEN 1 END) AS updated,
  count(CASE WHEN fate = 'unchanged' THEN 1 END) AS unchanged,
  count(CASE WHEN fate = 'deleted' THEN 1 END) AS deleted,
  count(CASE WHEN fate = 'untyped' THEN 1 END) AS untyped,
  count(CASE WHEN fate = 'updated' AND h = {{archivedHash}} THEN 1 END) AS archived,
  count(CASE WHEN fate = 'updated' AND was_archived THEN 1 END) AS returned,
  {{#archiveDate}}
  count(CASE WHEN fate = 'updated' AND was_archived AND is_redated THEN 1 END) AS reused,
  min(CASE WHEN fate = 'updated' AND was_archived AND is_redated THEN k END) AS first_reused,
  {{/archiveDate}}
  count(CASE WHEN fate = 'untyped' AND was_archived THEN 1 END) AS returning_rows,
  {{#createdDay}}
  min(CASE WHEN fate = 'untyped' AND was_archived THEN created_day END) AS first_returning_day,
  max(CASE WHEN fate = 'untyped' AND was_archived THEN created_day END) AS last_returning_day,
  {{/createdDay}}
  {{#stamp}}
  count(CASE WHEN fate = 'updated' AND stamp = stored_stamp THEN 1 END) AS unstamped,
  count(CASE WHEN fate = 'updated' AND stamp > stored_stamp
    AND stamp < TIMESTAMP '{{polledUpTo}}' THEN 1 END) AS missed_by_polls,
  CAST(max(CASE WHEN fate = 'updated' AND stamp > stored_stamp
    AND stamp < TIMESTAMP '{{polledUpTo}}' THEN stamp END) AS varchar) AS newest_missed,
  {{/stamp}}
  {{^stamp}}
  0 AS unstamped,
  0 AS missed_by_polls,
  {{/stamp}}
  {{#hasMicroseconds}}
  count(CASE WHEN has_microseconds THEN 1 END) AS with_microseconds,
  {{/hasMicroseconds}}
  {{#destination}}
  {{ofAll}} AS destinations,
  {{/destination}}
  {{#countedListedKeys}}
  (SELECT count(*) FROM {{> staged-batch}} line) AS hint_rows,
  (SELECT count(DISTINCT k) FROM {{> staged-batch}} line) AS hint_keys,
  {{/countedListedKeys}}
  count(CASE WHEN NOT was_archived AND (fate <> 'elsewhere' OR {{isHinted}}) THEN stored_key END) AS live_rows,
  count(CASE WHEN NOT was_archived THEN stored_key END) AS stored_rows,
  count(CASE WHEN fate = 'missing' THEN 1 END) AS missing_rows,
  min_by(h, CASE WHEN NOT gone THEN k END) AS lowest_hash,
  max_by(h, CASE WHEN NOT gone THEN k END) AS highest_hash,
  coalesce(min(CASE WHEN NOT gone THEN k END), min(CASE WHEN fate = 'elsewhere' THEN stored_key END)) AS lowest_key,
  coalesce(max(CASE WHEN NOT gone THEN k END), max(CASE WHEN fate = 'elsewhere' THEN stored_key END)) AS highest_key
FROM pairs
GROUP BY company
