{{! Unlike the readers of JSON, read_text takes a pattern that no file matches yet. }}
(
  SELECT line FROM (
    SELECT unnest(string_split(content, chr(10))) AS line
    FROM read_text(coalesce(getvariable('folder'), {{folder}}) || '/runs/*/*.json')
  ) WHERE line <> ''
)
