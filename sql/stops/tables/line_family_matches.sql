CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    atlas_line_family_id integer NOT NULL,
    osm_line_family_id integer NOT NULL,
    match_method text NOT NULL,
    match_reason text NOT NULL,
    match_score double precision NOT NULL
) PARTITION BY LIST (generation);
