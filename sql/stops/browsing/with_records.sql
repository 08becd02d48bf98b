SELECT chosen.*, uic_ref, atlas_designation, atlas_designation_official, atlas_business_org_abbr,
    osm_uic_ref, osm_local_ref, osm_name, osm_uic_name, osm_operator, osm_network, osm_public_transport,
    sloid AS stop_id, atlas_lon AS stop_lon, atlas_lat AS stop_lat, NULL::bigint AS relation_id,
    CASE WHEN starts_with(osm_node_id, 'way_') THEN replace(osm_node_id, '_', '/') ELSE 'node/' || osm_node_id END AS osm,
    coalesce(atlas_designation_official, osm_name, osm_uic_name) AS name,
    coalesce(atlas_designation, osm_local_ref) AS label,
    coalesce(atlas_business_org_abbr, osm_operator) AS operator,
    CASE problem_type
        WHEN 'distance' THEN 'The two are ' || round(distance_m) || ' m apart.'
        WHEN 'unmatched' THEN CASE WHEN sloid IS NULL THEN 'It is only in OSM.' ELSE 'It is only in ATLAS.' END
        WHEN 'shared_node' THEN 'OSM has one platform where ATLAS has several.'
        WHEN 'attributes' THEN coalesce('They differ in ' || differing || '.', 'The number, name, label or operator differs.')
        WHEN 'duplicates' THEN 'Another record has the same number and label.'
        ELSE 'No line serves both in the same direction.'
    END AS message,
    CASE WHEN problem_type = 'duplicates' THEN array_to_string(
        ARRAY(SELECT jsonb_array_elements_text(duplicate_group_sloids - sloid))
        || ARRAY(SELECT 'node/' || jsonb_array_elements_text(duplicate_group_node_ids - osm_node_id)), '; '
    ) END AS duplicates,
    problem_type = 'shared_node' OR stop_type = 'atlas_unmatched' AND problem_type = 'unmatched' AS adds_node,
    CASE
        WHEN problem_type = 'shared_node' OR stop_type = 'atlas_unmatched' AND problem_type = 'unmatched'
            THEN json_strip_nulls(json_build_object(
            'public_transport', 'platform', 'name', atlas_designation_official, 'uic_name', atlas_designation_official,
            'uic_ref', uic_ref, 'local_ref', atlas_designation, 'ref:sloid', sloid
        ))
        WHEN problem_type = 'attributes' AND strpos(osm_uic_ref, uic_ref) = 0 THEN json_build_object('uic_ref', uic_ref)
    END::text AS fix
FROM ({chosen}) AS chosen
LEFT JOIN stops.atlas_stops USING (sloid)
LEFT JOIN stops.osm_nodes USING (osm_node_id)
ORDER BY priority, chosen.id
