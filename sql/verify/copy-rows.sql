{{! The rows that the view returns, or those of the export that stands in for it. }}
(
  SELECT r.*, {{id}} AS id,
    {{#hasTwins}}row_number() OVER (PARTITION BY {{id}} ORDER BY {{twinOrder}}){{/hasTwins}}{{^hasTwins}}1{{/hasTwins}} AS nth
  FROM (
    SELECT
      {{#against}}
      line.k, line.n, CAST(NULL AS varchar) AS loaded_at
      {{/against}}
      {{^against}}
      CAST(NULL AS varchar) AS k, CAST(v."_loaded_at" AS varchar) AS loaded_at
      {{/against}}
      {{#columns}}
      , {{copy}} AS {{alias}}
      {{/columns}}
    {{#against}}
    FROM {{> staged-batch}} line
    {{/against}}
    {{^against}}
    FROM "{{viewsDatabase}}"."{{view}}" v{{#showsArchivedAt}} WHERE v."_archived_at" IS NULL{{/showsArchivedAt}}
    {{/against}}
  ) r
  {{#ofCompany}}
  WHERE {{ofCompany}}
  {{/ofCompany}}
)
