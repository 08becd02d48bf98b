CREATE TABLE {parent} (
    generation integer NOT NULL,
    osm_stop_id integer NOT NULL,
    node_id text NOT NULL,
    member_role text NOT NULL
) PARTITION BY LIST (generation);
