{{! The lines of a rebuild's batch that differ from the one before them for the same key. }}
(
  SELECT k, h, gone, v, r, t, e, earlier_h
  FROM (
    SELECT k, h, gone, v, r, t, e, lag(h) OVER (PARTITION BY k ORDER BY e) AS earlier_h
    FROM (
      SELECT k, h, gone, v, r, t, e, row_number() OVER (PARTITION BY k, e ORDER BY n DESC) AS newest
      FROM {{> staged-batch}} versions{{#part}} WHERE {{ofLine}}{{/part}}
    ) per_entry
    WHERE newest = 1 AND (gone OR h <> '')
  ) in_order
  WHERE earlier_h IS NULL OR earlier_h <> h
)
