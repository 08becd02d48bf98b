CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    stop_id text NOT NULL,
    source_location_type integer NOT NULL,
    identity_level text NOT NULL,
    resolved_sloid text,
    resolution_method text NOT NULL,
    confidence double precision NOT NULL,
    distance_m double precision,
    gtfs_stop_lat double precision NOT NULL,
    gtfs_stop_lon double precision NOT NULL,
    atlas_lat double precision,
    atlas_lon double precision,
    details_json jsonb NOT NULL
) PARTITION BY LIST (generation);
