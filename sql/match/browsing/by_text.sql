(
    %(text)s IN (stop_id, route_id, problem_id, osm_id::text, relation_id::text)
    OR %(osm)s IN (osm_type || '/' || osm_id, 'relation/' || relation_id)
    OR name ~ ALL (%(words)s)
    OR stop_id IN (SELECT stop_id FROM {schema}.stops WHERE stop_code = %(text)s OR concat_ws(' ', name, label) ~ ALL (%(words)s))
    OR (osm_type, osm_id) IN (SELECT osm_type, osm_id FROM {schema}.osm_stops WHERE name ~ ALL (%(words)s))
)
