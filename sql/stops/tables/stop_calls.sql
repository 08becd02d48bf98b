CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    itinerary_id integer NOT NULL,
    stop_sequence integer NOT NULL,
    source_stop_id text,
    source_sloid text,
    source_sloid_variants jsonb,
    source_node_id text,
    canonical_stop_key text NOT NULL,
    stop_label text,
    uic_ref text,
    platform_code text,
    stop_lat double precision NOT NULL,
    stop_lon double precision NOT NULL,
    member_role text
) PARTITION BY LIST (generation);
