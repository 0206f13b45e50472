{{! Every version, with how it began and ended. With asOf, as they were known at that time. }}
(
  SELECT * FROM (
    SELECT
      h.*,
      coalesce(lag(h."_hash") OVER (PARTITION BY h."_key" ORDER BY h."_loaded_at"), '') = '' AS "_was_inserted",
      lead(h."_loaded_at") OVER (PARTITION BY h."_key" ORDER BY h."_loaded_at") AS "_superseded_at",
      lead(h."_run_id") OVER (PARTITION BY h."_key" ORDER BY h."_loaded_at") AS "_superseded_by",
      coalesce(lead(h."_hash") OVER (PARTITION BY h."_key" ORDER BY h."_loaded_at") = '', false) AS "_was_deleted"
    FROM {{#hasFormers}}{{> history/with-formers}}{{/hasFormers}}{{^hasFormers}}"{{tablesDatabase}}"."{{history}}"{{/hasFormers}} h
    {{#asOf}}
    WHERE h."_loaded_at" <= TIMESTAMP '{{asOf}}'
    {{/asOf}}
  ) events
  WHERE "_hash" <> ''
)
