-- All calls of the shortened trips that run by frequency, or now lack a time at an end.
WITH kept AS (
    FROM {stop_times} SEMI JOIN work.lost_calls USING (trip_id)
), wanted AS (
    SELECT trip_id
    FROM (SELECT *, arrival_time NOT NULL AND departure_time NOT NULL AS is_timed, try_cast(stop_sequence AS DOUBLE) AS place FROM kept)
    GROUP BY 1
    HAVING NOT (arg_min(is_timed, place) AND arg_max(is_timed, place)) OR trip_id IN (SELECT trip_id FROM {frequencies})
)
SELECT trip_id, list([{columns}]) AS calls, list(try_cast(stop_sequence AS DOUBLE)) FILTER (is_lost) AS lost
FROM (SELECT *, false AS is_lost FROM kept UNION ALL BY NAME SELECT *, true AS is_lost FROM work.lost_calls)
SEMI JOIN wanted USING (trip_id)
GROUP BY 1
