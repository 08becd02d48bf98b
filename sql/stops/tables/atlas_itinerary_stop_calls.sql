CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    atlas_itinerary_id text NOT NULL,
    stop_sequence integer NOT NULL,
    gtfs_stop_id text NOT NULL,
    resolved_sloid text,
    resolved_sloid_variants jsonb,
    canonical_stop_key text NOT NULL,
    stop_label text,
    uic_number text,
    platform_code text,
    stop_lat double precision NOT NULL,
    stop_lon double precision NOT NULL
) PARTITION BY LIST (generation);
