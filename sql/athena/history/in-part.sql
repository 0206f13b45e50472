{{! Athena spreads a large merge over its own workers. }}
