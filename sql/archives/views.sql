CREATE OR REPLACE VIEW {schema}.stop_visits AS SELECT {stop_visits} FROM {store}.stop_visits;

CREATE OR REPLACE VIEW {schema}.trips_performed AS SELECT {trips_performed} FROM {store}.trips_performed;

CREATE OR REPLACE VIEW {schema}.vehicle_locations AS
SELECT concat_ws(' ', service_date, vehicle_id, trip_id_performed, nth) AS location_ping_id, service_date,
    to_timestamp(origin + second) AS event_timestamp, trip_id_performed, sequence AS scheduled_stop_sequence, vehicle_id, stop_id,
    (ARRAY['Incoming at', 'Stopped at', 'In transit to'])[status + 1] AS current_status,
    lat::double precision AS latitude, lon::double precision AS longitude, bearing AS heading, speed,
    ST_SetSRID(ST_MakePoint(lon, lat), 4326)::geometry(Point, 4326) AS geom
FROM {store}.tracks,
    unnest(seconds, lons, lats, bearings, speeds, statuses, sequences, stop_ids)
        WITH ORDINALITY AS fix (second, lon, lat, bearing, speed, status, sequence, stop_id, nth);

CREATE OR REPLACE VIEW {schema}.punctuality AS {punctuality};

CREATE OR REPLACE VIEW {schema}.gaps AS
SELECT service_date, feed, to_timestamp(starts) AS starts, to_timestamp(ends) AS ends, (ends - starts) * interval '1 second' AS duration, cause
FROM {store}.gaps;

CREATE OR REPLACE VIEW {schema}.days AS
SELECT service_date,
    CASE WHEN edition IS NULL THEN 'no_timetable' WHEN derived_at < to_timestamp(until) THEN 'running' ELSE 'complete' END AS state,
    derived_at, edition #>> '{{source,asset}}' AS asset, (edition #>> '{{source,version}}')::bigint AS version, messages, faults,
    is_expired
FROM waypost.archive_days
WHERE dataset = {name};
