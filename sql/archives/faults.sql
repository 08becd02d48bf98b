SELECT fault, sum(count)::bigint AS count, (array_agg(examples ORDER BY service_date DESC))[1] AS examples
FROM {schema}.days, jsonb_to_recordset(faults) AS found (fault text, count integer, examples jsonb)
WHERE service_date BETWEEN %(first)s AND %(last)s
GROUP BY fault
ORDER BY 2 DESC
