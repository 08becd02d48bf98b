CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    line_family_match_id integer NOT NULL,
    atlas_itinerary_id integer NOT NULL,
    osm_itinerary_id integer NOT NULL,
    direction_score double precision,
    stop_score double precision NOT NULL,
    geometry_score double precision,
    overall_score double precision NOT NULL,
    match_reason text NOT NULL
) PARTITION BY LIST (generation);
