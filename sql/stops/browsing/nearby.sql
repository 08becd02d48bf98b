SELECT sloid AS stop_id, atlas_designation_official AS stop_name, atlas_designation AS stop_label,
    atlas_lon AS stop_lon, atlas_lat AS stop_lat,
    CASE WHEN starts_with(osm_node_id, 'way_') THEN replace(osm_node_id, '_', '/') ELSE 'node/' || osm_node_id END AS osm,
    coalesce(osm_name, osm_uic_name) AS osm_name, osm_local_ref AS osm_label, osm_lon, osm_lat
FROM (SELECT * FROM stops.stops_matched WHERE {nearest}) AS near
LEFT JOIN stops.atlas_stops USING (sloid)
LEFT JOIN stops.osm_nodes USING (osm_node_id)
