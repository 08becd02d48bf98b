(osm_type, osm_id) IN (SELECT osm_type, osm_id FROM {schema}.osm_stops WHERE operator = %(operator)s)
