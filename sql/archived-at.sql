{{#showsArchivedAt}}
, CAST(CASE WHEN t."_hash" = {{archivedHash}} THEN t."_loaded_at" END AS timestamp) AS "_archived_at"
{{/showsArchivedAt}}
