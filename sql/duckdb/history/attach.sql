ATTACH {{file}} AS "{{stored}}" (READ_ONLY)
