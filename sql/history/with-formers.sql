{{! The histories of an entity's copies as one, in the columns and keys of the present copy. }}
(
  WITH
  {{#formers}}
  "{{era}}" AS (
    SELECT
      {{#isRekeyed}}coalesce(pair.new_key, '{{formerView}} ' || h."_key"){{/isRekeyed}}{{^isRekeyed}}h."_key"{{/isRekeyed}} AS "_key",
      h."_hash", h."_loaded_at", h."_run_id"{{#carried}}, {{value}} AS "{{name}}"{{/carried}}
    FROM "{{tablesDatabase}}"."{{formerHistory}}" h
    {{#isRekeyed}}
    {{! A row is known again by its last values in the new key's columns. No two get the same key. }}
    LEFT JOIN (
      SELECT min(h."_key") AS old_key, t."_key" AS new_key
      FROM (
        SELECT h.*, row_number() OVER (PARTITION BY h."_key" ORDER BY h."_loaded_at" DESC) AS "_newest"
        FROM "{{tablesDatabase}}"."{{formerHistory}}" h
      ) h
      JOIN "{{tablesDatabase}}"."{{history}}" t ON {{hasSameKey}}
      WHERE h."_newest" = 1 AND h."_hash" <> '' AND t."_hash" <> ''
      GROUP BY t."_key"
    ) pair ON pair.old_key = h."_key"
    {{/isRekeyed}}
    WHERE h."_loaded_at" < TIMESTAMP '{{until}}'
  ),
  {{/formers}}
  "{{ownEra}}" AS (
    SELECT "_key", "_hash", "_loaded_at", "_run_id"{{#stored}}, "{{name}}"{{/stored}}
    FROM "{{tablesDatabase}}"."{{history}}"
  )
  SELECT * FROM "{{ownEra}}"
  {{#formers}}
  UNION ALL
  SELECT * FROM "{{era}}"
  UNION ALL
  {{! A row that the next copy lacks left when that began. What came after its first close cannot undo that. }}
  SELECT gone."_key", '', TIMESTAMP '{{until}}', NULL{{#carried}}, NULL{{/carried}}
  FROM (
    SELECT "_key" FROM "{{era}}"
    {{#hasArchived}}
    {{! No later copy could have read an archived row, so it stays. }}
    GROUP BY "_key" HAVING max_by("_hash", "_loaded_at") <> {{archivedHash}}
    {{/hasArchived}}
    EXCEPT
    SELECT "_key" FROM "{{nextEra}}"
    {{#nextCut}}
    WHERE "_loaded_at" <= TIMESTAMP '{{nextCut}}'
    {{/nextCut}}
  ) gone
  {{/formers}}
)
