(
    %(text)s IN (sloid, osm_node_id, problem_id)
    OR sloid IN (
        SELECT sloid FROM stops.atlas_stops
        WHERE uic_ref = %(text)s OR strpos(lower(atlas_designation_official), lower(%(text)s)) > 0
    )
    OR osm_node_id IN (
        SELECT osm_node_id FROM stops.osm_nodes
        WHERE osm_uic_ref = %(text)s OR strpos(lower(osm_name), lower(%(text)s)) > 0
    )
)
