CREATE TABLE {parent} (
    generation integer NOT NULL,
    atlas_line_id text NOT NULL,
    route_id_normalized text NOT NULL,
    agency_id text,
    route_short_name text,
    route_long_name text,
    route_desc text,
    route_type text
) PARTITION BY LIST (generation);
