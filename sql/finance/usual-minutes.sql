{{! The two commonest times of day, in minutes. Those that are no whole minute count as -1. }}
SELECT "minute_of_day", "times", sum("times") OVER () AS "all_times"
FROM (
  SELECT
    CASE WHEN "moment" = date_trunc('minute', "moment") THEN hour("moment") * 60 + minute("moment") ELSE -1 END AS "minute_of_day",
    count(*) AS "times"
  FROM {{> finance/times}} t
  GROUP BY 1
) counted
ORDER BY "times" DESC, "minute_of_day"
LIMIT 2
