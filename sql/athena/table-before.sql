{{#confinedTo}}(SELECT * FROM {{/confinedTo}}"{{tablesDatabase}}"."{{table}}" FOR VERSION AS OF {{snapshotBefore}}{{#confinedTo}} t WHERE {{confinedTo}}){{/confinedTo}}
