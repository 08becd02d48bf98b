(
    %(text)s IN (sloid, osm_node_id, problem_id)
    OR osm_node_id = replace(replace(%(osm)s, 'node/', ''), '/', '_')
    OR sloid IN (
        SELECT sloid FROM stops.atlas_stops
        WHERE concat_ws(' ', atlas_designation_official, atlas_designation, uic_ref) ~ ALL (%(words)s)
    )
    OR osm_node_id IN (
        SELECT osm_node_id FROM stops.osm_nodes
        WHERE concat_ws(' ', osm_name, nullif(osm_uic_name, osm_name), osm_local_ref, osm_uic_ref) ~ ALL (%(words)s)
    )
)
