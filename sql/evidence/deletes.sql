{{! The rows of the period that left the copy, before its close or after. }}
SELECT {{#figures}}{{value}} AS "{{name}}", {{/figures}}CAST(t."_superseded_at" AS timestamp) AS "_deleted_at"
FROM {{> history/versions}} t
WHERE t."_was_deleted" AND {{> evidence/in-period}}
ORDER BY t."_superseded_at", t."_key"
