CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    osm_id bigint NOT NULL,
    score double precision NOT NULL,
    distance_m double precision NOT NULL,
    valid_to integer,
    id text COLLATE "C" NOT NULL,
    osm_type text NOT NULL
) PARTITION BY LIST (generation);
