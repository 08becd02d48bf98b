CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    stop_id integer NOT NULL,
    problem_type text NOT NULL,
    priority integer NOT NULL,
    problem_id text,
    differing text,
    atlas_routes text,
    osm_routes text
) PARTITION BY LIST (generation);
