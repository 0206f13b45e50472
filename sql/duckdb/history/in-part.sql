AND (getvariable('parts') IS NULL OR hash(s."_key") % getvariable('parts') = getvariable('part'))
