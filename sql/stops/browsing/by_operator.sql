(
    sloid IN (SELECT sloid FROM stops.atlas_stops WHERE atlas_business_org_abbr = %(operator)s)
    -- Where ATLAS knows both the platform and the operator, its word stands.
    OR (sloid IS NULL OR NOT EXISTS (SELECT FROM stops.atlas_operators WHERE atlas_business_org_abbr = %(operator)s))
        AND osm_node_id IN (SELECT osm_node_id FROM stops.osm_nodes WHERE osm_operator = %(operator)s)
)
