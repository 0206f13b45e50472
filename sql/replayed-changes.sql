{{! The lines of a rebuild's batch that differ from the one before them for the same key. }}
(
  SELECT k, h, gone, v, r, t, e, earlier_h{{#isKept}}, row_number() OVER (PARTITION BY k ORDER BY e) AS nth{{/isKept}}
  FROM (
    SELECT
      k, h, gone, r, t, e, lag(h) OVER (PARTITION BY k ORDER BY e) AS earlier_h,
      {{#isKept}}CASE WHEN h = {{archivedHash}} THEN lag(v) OVER (PARTITION BY k ORDER BY e) ELSE v END AS {{/isKept}}v
    FROM (
      SELECT k, h, gone, v, r, t, e, row_number() OVER (PARTITION BY k, e ORDER BY n DESC) AS newest
      FROM {{> staged-batch}} versions{{#part}} WHERE {{ofLine}}{{/part}}
    ) per_entry
    WHERE newest = 1 AND (gone OR h <> '')
  ) in_order
  WHERE earlier_h IS NULL OR earlier_h <> h
)
