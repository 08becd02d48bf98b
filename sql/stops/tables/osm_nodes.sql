CREATE TABLE {parent} (
    generation integer NOT NULL,
    osm_node_id text NOT NULL,
    osm_local_ref text,
    osm_name text,
    osm_uic_name text,
    osm_uic_ref text,
    osm_network text,
    osm_operator text,
    osm_public_transport text,
    osm_railway text,
    osm_amenity text,
    osm_aerialway text,
    osm_node_type text,
    duplicate_group_node_ids jsonb
) PARTITION BY LIST (generation);
