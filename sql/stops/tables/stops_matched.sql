CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    sloid text,
    osm_node_id text,
    stop_type text NOT NULL,
    match_type text,
    atlas_lat double precision,
    atlas_lon double precision,
    osm_lat double precision,
    osm_lon double precision,
    distance_m double precision,
    matching_notes text,
    geom geometry(Point, 4326) GENERATED ALWAYS AS (
        ST_SetSRID(ST_MakePoint(coalesce(atlas_lon, osm_lon), coalesce(atlas_lat, osm_lat)), 4326)
    ) STORED,
    is_shared boolean NOT NULL
) PARTITION BY LIST (generation);
