CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    route_master_id text NOT NULL,
    tag_key text NOT NULL,
    tag_value text NOT NULL
) PARTITION BY LIST (generation);
