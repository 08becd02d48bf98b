SELECT chosen.*, uic_ref, atlas_designation, atlas_designation_official, atlas_business_org_abbr,
    osm_uic_ref, osm_local_ref, osm_name, osm_uic_name, osm_operator, osm_network, osm_public_transport
FROM ({chosen}) AS chosen
LEFT JOIN stops.atlas_stops USING (sloid)
LEFT JOIN stops.osm_nodes USING (osm_node_id)
ORDER BY priority, chosen.id
