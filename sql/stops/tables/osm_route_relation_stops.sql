CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    relation_id text NOT NULL,
    direction_id integer,
    stop_sequence integer NOT NULL,
    osm_node_id text NOT NULL,
    stop_role text,
    canonical_stop_key text NOT NULL,
    stop_label text,
    uic_ref text,
    stop_lat double precision NOT NULL,
    stop_lon double precision NOT NULL
) PARTITION BY LIST (generation);
