CREATE TABLE {parent} (
    generation integer NOT NULL,
    stop_id text NOT NULL,
    stop_code text,
    stop_name text,
    stop_lat double precision NOT NULL,
    stop_lon double precision NOT NULL,
    platform_code text,
    original_stop_id text,
    location_type integer NOT NULL,
    parent_station text,
    uic_number text,
    local_ref text,
    normalized_local_ref text
) PARTITION BY LIST (generation);
