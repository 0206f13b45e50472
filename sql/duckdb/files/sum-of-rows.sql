{{! It holds no row. The salt is new each time, so nobody can choose rows whose hashes add up alike. }}
SELECT count(*) || ' ' || coalesce(sum(CAST('0x' || left({{> files/row-hash}}, 16) AS ubigint)), 0)
FROM {{rows}}
