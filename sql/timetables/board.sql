SELECT to_char(departure AT TIME ZONE zone, 'Dy HH24:MI') AS leaves, to_char(expected_departure AT TIME ZONE zone, 'HH24:MI') AS expected,
    coalesce(route_short_name, route_id) AS route, route_id, headsign, trip_id, stop_id, delay, status
FROM {departures}, (SELECT ':' || time_zone AS zone FROM {schema}.clock) AS clock
WHERE can_board
ORDER BY coalesce(expected_departure, departure), trip_id
LIMIT %(count)s
