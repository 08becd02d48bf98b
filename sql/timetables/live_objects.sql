CREATE OR REPLACE VIEW {schema}.realtime_feeds AS
SELECT feed, state, version, sent_at, trips, vehicles, alerts, faults FROM waypost.live_states WHERE dataset = {name};

CREATE OR REPLACE VIEW {schema}.live_runs AS
SELECT * FROM {store}.live_runs AS run
WHERE (SELECT state FROM waypost.live_states WHERE (dataset, feed) = ({name}, run.feed)) = 'live';

CREATE OR REPLACE VIEW {schema}.vehicles AS
SELECT key AS vehicle_id, label, trip_id, service_date, route_id, route_short_name, headsign, stop_id, stop_sequence, status,
    lon, lat, bearing, speed, to_timestamp(seen_at) AS seen_at, feed,
    ST_SetSRID(ST_MakePoint(lon, lat), 4326)::geometry(Point, 4326) AS geom
FROM {store}.live_vehicles
WHERE feed IN (SELECT feed FROM {schema}.realtime_feeds WHERE state = 'live');

CREATE OR REPLACE VIEW {schema}.alerts AS
SELECT key AS alert_id, cause, effect, severity, header, description, url,
    coalesce(starts <= statement_timestamp(), true) AS is_active, starts, ends,
    ARRAY(SELECT DISTINCT jsonb_path_query(informed, '$[*].stop_id') #>> '{{}}') AS stop_ids,
    ARRAY(SELECT DISTINCT jsonb_path_query(informed, '$[*].route_id') #>> '{{}}') AS route_ids,
    ARRAY(SELECT DISTINCT jsonb_path_query(informed, '$[*].trip_id') #>> '{{}}') AS trip_ids,
    informed, translations, feed
FROM {store}.live_alerts,
    -- The period that is running, or else the next.
    LATERAL (
        SELECT to_timestamp(starts) AS starts, to_timestamp(ends) AS ends
        FROM jsonb_to_recordset(periods) AS period (starts bigint, ends bigint)
        WHERE coalesce(to_timestamp(ends) > statement_timestamp(), true)
        ORDER BY 1 NULLS FIRST
        LIMIT 1
    ) AS period
WHERE feed IN (
    SELECT feed FROM waypost.live_states WHERE dataset = {name} AND state <> 'outdated' AND statement_timestamp() < alerts_until
);

CREATE OR REPLACE FUNCTION {schema}.live_departures(stop_id text, "from" timestamptz, until timestamptz)
RETURNS SETOF {schema}.live_departure LANGUAGE plpgsql STABLE ROWS 50
SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
AS $$
#variable_conflict use_column
DECLARE
    places text[] := $1 || ARRAY(SELECT stop_id FROM {schema}.stops WHERE parent_station = $1);
BEGIN
    RETURN QUERY
    SELECT * FROM (
        SELECT planned.*, departure AS expected_departure, NULL::integer, 'scheduled'
        FROM {schema}.departures($1, $2, $3) AS planned
        WHERE (
            SELECT true FROM {schema}.live_runs AS run
            WHERE (trip_id, service_date) = (planned.trip_id, planned.service_date) AND NOT is_added
                AND coalesce(to_timestamp(stands_for + departs[array_position(sequences, stop_sequence)]) = departure, true)
            LIMIT 1
        ) IS NULL
        UNION ALL
        SELECT to_timestamp(base + coalesce(departs[nth], expected[nth])), to_timestamp(base + coalesce(arrives[nth], expected[nth])),
            trip_id, route_id, route_short_name, coalesce(stop_headsigns[nth], headsign), direction_id, stop_ids[nth], sequences[nth],
            service_date, marks[nth] & 8 > 0, marks[nth] & 16 > 0,
            CASE WHEN status NOT IN ('skipped', 'cancelled') THEN leaves END, expected[nth] - departs[nth], status
        FROM {schema}.live_runs AS run,
            LATERAL (SELECT unnest(array_positions(stop_ids, place)) FROM (SELECT DISTINCT unnest(places)) AS own (place)) AS call (nth),
            LATERAL (
                SELECT to_timestamp(base + coalesce(expected[nth], departs[nth])) AS leaves,
                    (ARRAY['scheduled', 'predicted', 'skipped', 'cancelled', 'added'])[marks[nth] & 7] AS status
            ) AS told
        WHERE stop_ids && places AND status IS NOT NULL AND leaves >= $2 AND leaves < $3 AND (
            SELECT true FROM {schema}.live_runs AS other
            WHERE (other.trip_id, other.service_date, other.key) = (run.trip_id, run.service_date, run.key) AND other.rank < run.rank
            LIMIT 1
        ) IS NULL
    ) AS found
    ORDER BY coalesce(expected_departure, departure), trip_id, stop_sequence;
END
$$;
