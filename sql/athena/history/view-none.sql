{{! Stands for a view with no past. Only the engine knows whether a query reads it, so it fails there. }}
SELECT * FROM "{{viewsDatabase}}"."{{view}}" WHERE CAST('{{view}} has no past' AS integer) = 0
