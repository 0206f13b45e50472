{{! The condition has lines of its own, since it may end in a comment. }}
SELECT count(*) AS active_rows FROM "{{viewsDatabase}}"."{{view}}" WHERE {{#showsArchivedAt}}"_archived_at" IS NULL AND {{/showsArchivedAt}}(
{{condition}}
)
