-- One pass over the stop times. A bit for each call clears nearly all trips of repeating one.
CREATE OR REPLACE TABLE work.odd_trips AS
SELECT trip_id,
    NOT (arg_min(is_timed, place) AND arg_max(is_timed, place)) AS has_untimed_end,
    count(*) > coalesce(bit_count(bit_or(1::BIGINT << (abs(place) % 61))), 0) AS may_repeat
FROM (
    SELECT trip_id, try_cast(stop_sequence AS INTEGER)::BIGINT AS place,
        arrival_time NOT NULL OR departure_time NOT NULL OR start_pickup_drop_off_window NOT NULL AS is_timed
    FROM {stop_times}
)
GROUP BY 1
HAVING has_untimed_end OR may_repeat
