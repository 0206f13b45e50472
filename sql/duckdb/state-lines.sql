(
  SELECT content AS line
  FROM read_text(coalesce(getvariable('folder'), {{folder}}) || '/state/entities/*.json')
  WHERE content <> ''
)
