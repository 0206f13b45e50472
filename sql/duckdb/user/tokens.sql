SELECT * FROM sql_tokenize({{text}}) AS tokens (start, type, word) WHERE type <> 'COMMENT'
