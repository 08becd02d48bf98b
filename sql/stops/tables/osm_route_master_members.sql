CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    route_master_id text NOT NULL,
    relation_id text NOT NULL,
    member_sequence integer NOT NULL,
    member_role text
) PARTITION BY LIST (generation);
