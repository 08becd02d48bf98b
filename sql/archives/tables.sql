-- Times are POSIX seconds. `digest` is of a row's other values, so that a day is written only where it has changed.
CREATE SCHEMA IF NOT EXISTS {schema};
CREATE SCHEMA {store};

CREATE TABLE {store}.stop_visits (
    digest bigint NOT NULL,
    schedule_arrival_time bigint,
    schedule_departure_time bigint,
    actual_arrival_time bigint,
    actual_departure_time bigint,
    service_date date NOT NULL,
    trip_stop_sequence integer NOT NULL,
    scheduled_stop_sequence integer,
    direction_id integer,
    dwell integer,
    delay integer,
    hour integer,
    metres integer,
    headway integer,
    scheduled_headway integer,
    timepoint boolean,
    trip_id_performed text NOT NULL,
    vehicle_id text,
    stop_id text,
    stop_name text,
    route_id text,
    route_name text,
    schedule_relationship text NOT NULL,
    outcome text NOT NULL,
    source text,
    departure_source text,
    punctuality text,
    trip_outcome text
);
CREATE INDEX ON {store}.stop_visits (service_date, route_id);
CREATE INDEX ON {store}.stop_visits (stop_id, service_date);

CREATE TABLE {store}.trips_performed (
    digest bigint NOT NULL,
    schedule_trip_start bigint,
    schedule_trip_end bigint,
    actual_trip_start bigint,
    actual_trip_end bigint,
    service_date date NOT NULL,
    direction_id integer,
    trip_id_performed text NOT NULL,
    vehicle_id text,
    trip_id_scheduled text,
    route_id text,
    route_name text,
    shape_id text,
    block_id text,
    trip_start_stop_id text,
    trip_end_stop_id text,
    trip_type text NOT NULL,
    schedule_relationship text NOT NULL,
    outcome text NOT NULL
);
CREATE INDEX ON {store}.trips_performed (service_date, trip_id_performed);

-- A row for each vehicle on each trip. A row for each position would take several times the space.
CREATE TABLE {store}.tracks (
    digest bigint NOT NULL,
    origin bigint NOT NULL,
    service_date date NOT NULL,
    trip_id_performed text,
    vehicle_id text NOT NULL,
    seconds integer[] NOT NULL,
    lons real[] NOT NULL,
    lats real[] NOT NULL,
    bearings real[] NOT NULL,
    speeds real[] NOT NULL,
    statuses smallint[] NOT NULL,
    sequences integer[] NOT NULL,
    stop_ids text[] NOT NULL
);
CREATE INDEX ON {store}.tracks (service_date, trip_id_performed);

CREATE TABLE {store}.gaps (
    digest bigint NOT NULL,
    starts bigint NOT NULL,
    ends bigint NOT NULL,
    service_date date NOT NULL,
    feed text NOT NULL,
    cause text NOT NULL
);
CREATE INDEX ON {store}.gaps (service_date);

CREATE TABLE {store}.route_days (digest bigint NOT NULL, service_date date NOT NULL, {counts}, route_id text, route_name text);
CREATE INDEX ON {store}.route_days (service_date);
CREATE TABLE {store}.route_hours (LIKE {store}.route_days INCLUDING INDEXES, hour integer);
CREATE TABLE {store}.route_stops (LIKE {store}.route_days INCLUDING INDEXES, direction_id integer, stop_id text, stop_name text);
CREATE INDEX ON {store}.route_stops (route_id, service_date);
