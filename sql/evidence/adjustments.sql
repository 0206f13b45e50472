SELECT * FROM "{{viewsDatabase}}"."{{view}}_adjustments" WHERE "_period" = {{period}} ORDER BY "_learned_at", "_key", "_change"
