CREATE TABLE stops_store.problems (
    generation integer NOT NULL,
    id integer NOT NULL,
    stop_id integer NOT NULL,
    problem_type text NOT NULL,
    priority integer NOT NULL
) PARTITION BY LIST (generation);
