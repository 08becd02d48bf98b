SELECT operator AS value, NULL AS name FROM {schema}.osm_stops JOIN {schema}.problems USING (osm_type, osm_id)
WHERE operator IS NOT NULL
GROUP BY operator
ORDER BY lower(operator)
