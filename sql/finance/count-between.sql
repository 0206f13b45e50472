SELECT count(*) AS "times"
FROM {{> finance/times}} t
WHERE false
  {{#spans}}
  OR ("moment" >= TIMESTAMP '{{from}}' AND "moment" < TIMESTAMP '{{before}}')
  {{/spans}}
