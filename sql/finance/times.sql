{{! By way of text, as which Athena's view of a wide table shows some times. }}
(
  SELECT CAST(translate(CAST("{{name}}" AS varchar), 'TZ', ' ') AS timestamp(6)) AS "moment"
  FROM {{#viewsDatabase}}"{{viewsDatabase}}".{{/viewsDatabase}}"{{view}}"
  WHERE "{{name}}" IS NOT NULL
)
