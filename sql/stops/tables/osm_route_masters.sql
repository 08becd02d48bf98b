CREATE TABLE {parent} (
    generation integer NOT NULL,
    route_master_id text NOT NULL,
    route_master text,
    name text,
    ref text,
    operator text,
    network text,
    colour text,
    gtfs_route_id text
) PARTITION BY LIST (generation);
