CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    relation_id text NOT NULL,
    tag_key text NOT NULL,
    tag_value text NOT NULL
) PARTITION BY LIST (generation);
