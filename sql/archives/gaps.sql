SELECT feed, starts, duration, cause, count(*) OVER () AS total
FROM {schema}.gaps
WHERE service_date BETWEEN %(first)s AND %(last)s
ORDER BY starts DESC, feed
LIMIT %(count)s
