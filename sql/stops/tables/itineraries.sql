CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    source text NOT NULL,
    source_itinerary_id text NOT NULL,
    line_family_id integer NOT NULL,
    direction_id integer,
    pattern_hash text,
    display_name text,
    representative_headsign text,
    from_name text,
    to_name text,
    trip_count integer,
    shape_id text,
    canonical_stop_count integer NOT NULL
) PARTITION BY LIST (generation);
