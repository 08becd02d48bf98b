SELECT stop_id, stop_name
FROM {schema}.stops
WHERE coalesce(location_type, 0) < 2 AND (%(wanted)s IN (stop_id, stop_code) OR strpos(lower(stop_name), lower(%(wanted)s)) > 0)
ORDER BY stop_id = %(wanted)s DESC, stop_code IS NOT DISTINCT FROM %(wanted)s DESC,
    location_type IS NOT DISTINCT FROM 1 DESC, length(stop_name), stop_id
LIMIT 1
