CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    relation_id text NOT NULL,
    member_type text NOT NULL,
    member_ref text NOT NULL,
    member_role text,
    member_sequence integer NOT NULL,
    resolved_node_id text
) PARTITION BY LIST (generation);
