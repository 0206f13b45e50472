{{! What has changed in each period that was never closed, since its revision window ended. }}
{{! The columns are those of view-periods. What a period held at that time stands for what was reported. }}
SELECT
  "_period"
  {{#groups}}
  , "{{name}}"
  {{/groups}}
  {{#amounts}}
  , sum(CASE WHEN NOT "_is_late" THEN "{{name}}" END) AS "_reported_{{name}}"
  , sum(CASE WHEN NOT "_is_late" THEN "_size_{{name}}" END) AS "_turnover_{{name}}"
  , sum(CASE WHEN "_is_late" THEN "{{name}}" END) AS "_net_{{name}}"
  , sum(CASE WHEN "_is_late" THEN abs("{{name}}") END) AS "_gross_{{name}}"
  , sum(CASE WHEN "_is_late" AND "_learned_at" <= TIMESTAMP '{{judgedUpTo}}' THEN abs("{{name}}") END) AS "_reviewed_{{name}}"
  {{/amounts}}
FROM (
  {{! One version leaving as the next enters the same period and group is one change. }}
  SELECT
    "_period", "_learned_at"
    , bool_or("_learned_at" > "_first_load" AND {{learnedDay}} >= "_period_before") AS "_is_late"
    {{#groups}}
    , "{{name}}"
    {{/groups}}
    {{#amounts}}
    , sum(CASE WHEN "_leaves" THEN -"{{name}}" ELSE "{{name}}" END) AS "{{name}}"
    , sum(CASE WHEN "_leaves" THEN -abs("{{name}}") ELSE abs("{{name}}") END) AS "_size_{{name}}"
    {{/amounts}}
  FROM (
    SELECT
      t."_key", t."_first_load", sides."_leaves"
      , CASE WHEN sides."_leaves" THEN t."_superseded_at" ELSE t."_loaded_at" END AS "_learned_at"
      , {{> finance/calendar-period}} AS "_period"
      , {{> finance/day-after-period}} AS "_period_before"
      , {{> finance/closed-period}} AS "_closed_period"
      {{#groups}}
      , {{value}} AS "{{name}}"
      {{/groups}}
      {{#amounts}}
      , {{cast}}({{value}} AS {{type}}) AS "{{name}}"
      {{/amounts}}
    FROM (
      {{! Each company has a first load of its own, and what that brings is no change. }}
      SELECT t.*, min(t."_loaded_at") OVER ({{#company}}PARTITION BY {{company}}{{/company}}) AS "_first_load"
      FROM {{> history/versions}} t
    ) t
    CROSS JOIN (VALUES (true), (false)) sides ("_leaves")
  ) side
  WHERE "_learned_at" IS NOT NULL AND "_period" IS NOT NULL AND "_closed_period" IS NULL
    {{#closes}}
    AND "_period" <> {{period}}
    {{/closes}}
  GROUP BY "_key", "_period", "_learned_at"{{#groups}}, "{{name}}"{{/groups}}
) changes
GROUP BY "_period"{{#groups}}, "{{name}}"{{/groups}}
HAVING bool_or("_is_late")
