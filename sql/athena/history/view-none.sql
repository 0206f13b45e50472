{{! Stands for a view with no past. Only the engine knows whether a query reads it, so it fails there. }}
{{! The join gives it a row to fail on, even where the view is empty today. }}
SELECT today.* FROM (VALUES 1) always LEFT JOIN "{{viewsDatabase}}"."{{view}}" today ON true
WHERE CAST('{{view}} has no past' AS integer) = 0
