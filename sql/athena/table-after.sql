{{#confinedTo}}(SELECT * FROM {{/confinedTo}}"{{tablesDatabase}}"."{{table}}" FOR VERSION AS OF {{snapshotAfter}}{{#confinedTo}} t WHERE {{confinedTo}}){{/confinedTo}}
