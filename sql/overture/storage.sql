SELECT regexp_replace(relname, '_g\d+$', '') AS name, sum(pg_total_relation_size(oid))::bigint AS size
FROM pg_class
WHERE relnamespace = to_regnamespace(%s) AND relkind = 'r' AND relname !~ '^(head|wanted)_'
GROUP BY 1
HAVING sum(pg_total_relation_size(oid)) > 0
ORDER BY 2 DESC
