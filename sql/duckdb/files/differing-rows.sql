{{! The keys of the rows that one side has more often than the other. }}
WITH both_sides AS (
  {{#sides}}
  SELECT
    {{sign}} AS side, unhex({{> files/row-hash}}) AS row_hash,
    concat_ws(', '{{#keys}}, {{.}}{{/keys}}, NULL) AS row_key
  FROM {{rows}}
  {{#isFirst}}UNION ALL{{/isFirst}}
  {{/sides}}
),
differing AS (
  SELECT DISTINCT any_value(row_key) AS row_key FROM both_sides GROUP BY row_hash HAVING sum(side) <> 0
)
SELECT row_key, count(*) OVER () FROM differing ORDER BY row_key LIMIT {{shown}}
