SELECT
    (SELECT count(*) FROM atlas_stops) AS atlas_platforms,
    (SELECT count(*) FROM osm_stops) AS osm_stops,
    (SELECT count(*) FROM osm_nodes) AS osm_nodes,
    (
        SELECT count(*) FROM osm_nodes
        WHERE 'station' IN (osm_public_transport, osm_railway) AND osm_aerialway IS DISTINCT FROM 'station'
    ) AS osm_stations,
    count(DISTINCT osm_stop_id) FILTER (stop_type = 'matched') AS matched_osm_stops,
    count(*) FILTER (stop_type = 'matched') AS matched_pairs,
    count(DISTINCT sloid) FILTER (stop_type = 'matched') AS distinct_matched_atlas,
    percent(count(DISTINCT sloid) FILTER (stop_type = 'matched'), count(DISTINCT sloid)) AS match_rate_percent,
    count(*) FILTER (stop_type = 'atlas_unmatched') AS unmatched_atlas,
    count(DISTINCT osm_stop_id) - matched_osm_stops AS unmatched_osm,
    count(DISTINCT sloid) FILTER (is_near) AS atlas_with_osm_within_50m,
    percent(atlas_with_osm_within_50m, count(DISTINCT sloid)) AS atlas_with_osm_within_50m_percent,
    percent(count(DISTINCT sloid) FILTER (is_near AND stop_type = 'matched'), atlas_with_osm_within_50m)
        AS matched_atlas_with_osm_within_50m_percent
FROM (SELECT *, id IN (SELECT left_id FROM osm_within_50m) AS is_near FROM stops_matched)
LEFT JOIN osm_stop_members ON node_id = osm_node_id
