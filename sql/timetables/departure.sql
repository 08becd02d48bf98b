-- An argument and a column of a function's own table cannot share a name.
CREATE TYPE {schema}.departure AS (
    departure timestamptz,
    arrival timestamptz,
    trip_id text,
    route_id text,
    route_short_name text,
    headsign text,
    direction_id integer,
    stop_id text,
    stop_sequence integer,
    service_date date,
    can_board boolean,
    is_estimated boolean
);
