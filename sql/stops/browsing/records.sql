SELECT DISTINCT 'stop' AS side, sloid AS id, atlas_designation_official AS name, atlas_designation AS label,
    atlas_lat AS lat, atlas_lon AS lon
FROM stops.stops_matched JOIN stops.atlas_stops USING (sloid)
UNION ALL
SELECT DISTINCT 'osm', CASE WHEN starts_with(osm_node_id, 'way_') THEN replace(osm_node_id, '_', '/') ELSE 'node/' || osm_node_id END,
    coalesce(osm_name, osm_uic_name), osm_local_ref, osm_lat, osm_lon
FROM stops.stops_matched JOIN stops.osm_nodes USING (osm_node_id)
