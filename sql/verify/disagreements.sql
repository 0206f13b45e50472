{{! Cell by cell: the rows that one side lacks, and those that differ. No hash is compared. }}
FROM (SELECT * FROM {{> verify/source-rows}} every_row{{#inPart}} WHERE {{inPart}}{{/inPart}}) s
FULL JOIN (SELECT * FROM {{> verify/copy-rows}} every_row{{#inPart}} WHERE {{inPart}}{{/inPart}}) c
  ON c.id = s.id AND c.nth = s.nth
WHERE s.id IS NULL OR c.id IS NULL OR s.h = ''
  {{#columns}}
  OR s.{{alias}} IS DISTINCT FROM c.{{alias}}
  {{/columns}}
