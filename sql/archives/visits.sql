-- From `calls` and `runs` to a day's `stop_visits` and `trips_performed`. Times are POSIX seconds.
CREATE OR REPLACE TEMP TABLE judged AS
WITH ordered AS (
    SELECT *, coalesce(arrival, departure) NOT NULL AS is_made,
        row_number() OVER along AS trip_stop_sequence,
        111195 * sqrt(((lon - lag(lon) OVER along) * cos(radians(lat))) ^ 2 + (lat - lag(lat) OVER along) ^ 2) AS stretch,
        is_scheduled AND lead(run) OVER along IS NULL AS is_last,
        bool_or(coalesce(arrival, departure) NOT NULL) OVER (PARTITION BY run) AS has_run
    FROM (
        SELECT *, bool_and(sequence NOT NULL) OVER own AND count(DISTINCT is_scheduled) OVER own = 1 AS is_numbered
        FROM calls
        -- A call that was neither planned nor seen is nothing.
        WHERE is_scheduled OR coalesce(arrival, departure) NOT NULL
        WINDOW own AS (PARTITION BY run)
    )
    WINDOW along AS (
        PARTITION BY run
        ORDER BY CASE WHEN is_numbered THEN sequence END, coalesce(arrival, departure, planned_arrival), sequence, stop_id
    )
)
SELECT *,
    CASE WHEN is_made THEN 'observed' WHEN is_cancelled THEN 'cancelled' WHEN is_skipped THEN 'skipped' ELSE 'missing' END AS outcome,
    kind = 'Scheduled' AND is_scheduled AS is_planned,
    -- Riders care when it leaves, and at the end when it arrives. At the start it may wait for long.
    CASE WHEN is_last THEN coalesce(arrival - planned_arrival, departure - planned_departure)
        WHEN trip_stop_sequence = 1 THEN departure - planned_departure
        ELSE coalesce(departure - planned_departure, arrival - planned_arrival)
    END AS delay
FROM ordered
JOIN runs USING (run)
WHERE (has_run OR (kind = 'Scheduled' AND NOT is_stood_for))
    -- Before the recording began nothing can be missed, and after its last message nothing has been yet.
    AND (is_made OR (planned_departure >= getvariable('first') AND greatest(planned_departure, expected) <= getvariable('last')));

CREATE OR REPLACE TABLE trips_performed AS
SELECT getvariable('day') AS service_date, trip_id_performed,
    coalesce(arg_min(vehicle_id, trip_stop_sequence), any_value(announced_vehicle)) AS vehicle_id,
    trip_id_scheduled, route_id, route_name, direction_id, shape_id, block_id,
    arg_min(stop_id, trip_stop_sequence) AS trip_start_stop_id, arg_max(stop_id, trip_stop_sequence) AS trip_end_stop_id,
    min(planned_departure) FILTER (trip_stop_sequence = 1) AS schedule_trip_start,
    max(planned_arrival) FILTER (is_last) AS schedule_trip_end,
    min(departure) FILTER (trip_stop_sequence = 1) AS actual_trip_start,
    CASE kind WHEN 'Added' THEN max(arrival) ELSE max(arrival) FILTER (is_last) END AS actual_trip_end,
    'In service' AS trip_type,
    CASE WHEN is_cancelled THEN 'Canceled' ELSE kind END AS schedule_relationship,
    CASE WHEN kind <> 'Scheduled' THEN 'added' WHEN is_cancelled THEN 'cancelled' WHEN has_run THEN 'observed'
        WHEN is_recorded THEN 'missing' ELSE 'unrecorded'
    END AS outcome
FROM judged
GROUP BY trip_id_performed, trip_id_scheduled, route_id, route_name, direction_id, shape_id, block_id, kind, is_cancelled,
    has_run, is_recorded;

CREATE OR REPLACE TABLE stop_visits AS
WITH spaced AS (
    SELECT *,
        CASE WHEN is_planned THEN planned_departure - lag(planned_departure) OVER planned END AS scheduled_headway,
        -- The gap behind a vehicle that nobody saw would seem twice as long as it was.
        CASE WHEN is_made AND lag(outcome) OVER planned <> 'missing' THEN
            coalesce(departure, arrival) - lag(coalesce(departure, arrival)) OVER made
        END AS headway
    FROM judged
    WINDOW
        planned AS (PARTITION BY route_id, direction_id, stop_id, is_planned ORDER BY planned_departure, trip_id_performed),
        made AS (PARTITION BY route_id, direction_id, stop_id, is_made ORDER BY coalesce(departure, arrival), trip_id_performed)
)
SELECT trip.service_date, trip_id_performed, trip_stop_sequence::INTEGER AS trip_stop_sequence,
    CASE WHEN is_scheduled OR kind = 'Added' THEN sequence END AS scheduled_stop_sequence,
    coalesce(visit.vehicle_id, CASE WHEN is_made THEN announced_vehicle END) AS vehicle_id,
    stop_id, is_timepoint AS timepoint,
    planned_arrival AS schedule_arrival_time, planned_departure AS schedule_departure_time,
    arrival AS actual_arrival_time, departure AS actual_departure_time, (departure - arrival)::INTEGER AS dwell,
    CASE WHEN NOT is_made THEN if(visit.outcome = 'missing', 'Missing', 'Skipped') WHEN is_planned THEN 'Scheduled' ELSE 'Added' END
        AS schedule_relationship,
    visit.route_id, visit.route_name, visit.direction_id, stop_name, visit.outcome,
    coalesce(arrival_source, departure_source) AS source, departure_source,
    delay::INTEGER AS delay,
    CASE WHEN NOT is_planned OR delay IS NULL THEN NULL
        WHEN delay > getvariable('late_seconds') THEN 'late'
        WHEN delay < -getvariable('early_seconds') AND NOT is_last THEN 'early'
        ELSE 'on_time'
    END AS punctuality,
    floor((coalesce(planned_departure, departure, arrival) - getvariable('origin')) / 3600)::INTEGER AS hour,
    least(stretch, 1e8)::INTEGER AS metres,
    headway::INTEGER AS headway, scheduled_headway::INTEGER AS scheduled_headway,
    -- So that trips add up as calls do.
    CASE WHEN trip_stop_sequence = min(trip_stop_sequence) OVER (PARTITION BY run) THEN trip.outcome END AS trip_outcome
FROM spaced AS visit
JOIN trips_performed AS trip USING (trip_id_performed);

DROP TABLE judged;
