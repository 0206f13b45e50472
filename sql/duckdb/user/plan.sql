{{! The query has lines of its own, since it may end in a comment. }}
EXPLAIN (FORMAT JSON) SELECT EXISTS (
{{query}}
)
