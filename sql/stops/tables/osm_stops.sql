CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    stop_kind text NOT NULL,
    group_kind text,
    representative_node_id text NOT NULL
) PARTITION BY LIST (generation);
