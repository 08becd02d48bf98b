CREATE TABLE {parent} (
    generation integer NOT NULL,
    atlas_itinerary_id text NOT NULL,
    atlas_line_id text NOT NULL,
    direction_id integer,
    pattern_hash text NOT NULL,
    representative_headsign text,
    direction_label text,
    trip_count integer NOT NULL,
    shape_id text NOT NULL
) PARTITION BY LIST (generation);
