(
    sloid IN (SELECT sloid FROM stops.atlas_stops WHERE atlas_business_org_abbr = %(operator)s)
    OR sloid IS NULL AND osm_node_id IN (SELECT osm_node_id FROM stops.osm_nodes WHERE osm_operator = %(operator)s)
)
