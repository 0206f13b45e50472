{{! Each thread takes a buffer for the longest line, and the largest makes a merge a fifth slower. }}
(
  SELECT * FROM read_json(
    getvariable('folder') || '/staged/entity={{view}}/batch={{batch}}/*.json*',
    format = 'newline_delimited', hive_partitioning = false,
    maximum_object_size = {{maxLineBytes}}{{^maxLineBytes}}33554432{{/maxLineBytes}},
    columns = {
      k: 'varchar', h: 'varchar', n: 'bigint', gone: 'boolean', v: 'varchar[]',
      r: 'varchar', t: 'varchar', e: 'bigint'
    }
  )
  WHERE getvariable('parts') IS NULL OR hash(k) % getvariable('parts') = getvariable('part')
)
