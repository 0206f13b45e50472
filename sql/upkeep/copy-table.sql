{{! Compacts with plain writes. Like every MERGE of ours, it adds nothing when it is run again. }}
MERGE INTO "{{tablesDatabase}}"."{{table}}" t
USING (SELECT * FROM "{{tablesDatabase}}"."{{original}}" s{{#part}} WHERE {{ofSource}}{{/part}}) s
ON t."_key" = s."_key" AND t."_loaded_at" = s."_loaded_at"{{#part}} AND {{ofTarget}}{{/part}}
WHEN NOT MATCHED THEN
  INSERT ("_key", "_hash", "_loaded_at", "_run_id"{{#columns}}, "{{name}}"{{/columns}})
  VALUES (s."_key", s."_hash", s."_loaded_at", s."_run_id"{{#columns}}, s."{{name}}"{{/columns}})
