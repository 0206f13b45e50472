{{! The size of each side, from the keys alone. }}
SELECT *
FROM (SELECT count(*) AS copy_rows, count(DISTINCT id) AS copy_keys FROM {{> verify/copy-rows}} c) of_copy
{{^sampleRows}}
CROSS JOIN (
  SELECT count(*) AS staged_rows, count(DISTINCT k) AS source_keys, min(k) AS lowest_key, max(k) AS highest_key
  FROM {{> staged-batch}} line
) of_source
{{/sampleRows}}
{{#certificate.ofSource}}
CROSS JOIN (
  SELECT count(DISTINCT s.k) AS covered_rows FROM {{> verify/source-rows}} s WHERE {{> verify/is-covered}}
) of_rule
{{/certificate.ofSource}}
