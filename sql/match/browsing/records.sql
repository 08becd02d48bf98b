SELECT 'stop' AS side, stop_id AS id, name, label, lat, lon FROM {schema}.stops
UNION ALL
SELECT 'osm', osm_type || '/' || osm_id, name, local_ref, lat, lon FROM {schema}.osm_stops
