SELECT direction_id, trip_id_performed, stop_id, stop_name, metres, schedule_departure_time AS planned,
    actual_arrival_time AS arrival, actual_departure_time AS departure
FROM {store}.stop_visits
WHERE service_date = %(day)s AND route_id = %(route)s AND trip_id_performed IN (
    SELECT trip_id_performed FROM {store}.stop_visits WHERE service_date = %(day)s AND route_id = %(route)s
    GROUP BY trip_id_performed
    HAVING min(hour) >= %(hour)s AND min(hour) < %(hour)s + %(hours)s
)
ORDER BY direction_id, trip_id_performed, trip_stop_sequence
