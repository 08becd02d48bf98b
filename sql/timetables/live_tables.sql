-- They hold only the present, so a crash may lose them. Room on each page keeps updates out of the indexes.
CREATE UNLOGGED TABLE IF NOT EXISTS {store}.live_runs (
    feed text NOT NULL,
    key text NOT NULL,
    -- Of two feeds that tell of one run, the first in `realtime` counts.
    rank integer NOT NULL,
    trip_id text NOT NULL,
    service_date date NOT NULL,
    is_added boolean NOT NULL,
    -- The arrays' times are seconds after `base`. A trip that runs many times replaces the run at `stands_for`.
    base bigint NOT NULL,
    stands_for bigint,
    route_id text,
    route_short_name text,
    direction_id integer,
    headsign text,
    stop_ids text[] NOT NULL,
    stop_headsigns text[],
    sequences integer[] NOT NULL,
    arrives integer[] NOT NULL,
    departs integer[] NOT NULL,
    expected integer[] NOT NULL,
    -- The place of the call's status in `live_departures`, or 0 to hide it. Plus 8 to board, and 16 if it is estimated.
    marks smallint[] NOT NULL,
    PRIMARY KEY (feed, key)
) WITH (fillfactor = 35, toast_tuple_target = 8160);
CREATE INDEX IF NOT EXISTS live_runs_by_trip ON {store}.live_runs (trip_id, service_date);
CREATE INDEX IF NOT EXISTS live_runs_by_stop ON {store}.live_runs USING gin (stop_ids) WITH (fastupdate = off);

CREATE UNLOGGED TABLE IF NOT EXISTS {store}.live_vehicles (
    feed text NOT NULL,
    key text NOT NULL,
    label text,
    trip_id text,
    service_date date,
    route_id text,
    route_short_name text,
    headsign text,
    stop_id text,
    stop_sequence integer,
    status text,
    lon double precision,
    lat double precision,
    bearing real,
    speed real,
    seen_at bigint NOT NULL,
    PRIMARY KEY (feed, key)
) WITH (fillfactor = 35);

CREATE UNLOGGED TABLE IF NOT EXISTS {store}.live_alerts (
    feed text NOT NULL,
    key text NOT NULL,
    cause text,
    effect text,
    severity text,
    header text,
    description text,
    url text,
    periods jsonb NOT NULL,
    informed jsonb NOT NULL,
    translations jsonb NOT NULL,
    PRIMARY KEY (feed, key)
);

CREATE TYPE {schema}.live_departure AS (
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
    is_estimated boolean,
    expected_departure timestamptz,
    delay integer,
    status text
);
