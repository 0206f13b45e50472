{{! It has the name that the database file has, so every spelling of a view's name leads here. }}
ATTACH ':memory:' AS "{{past}}";
USE "{{past}}"
