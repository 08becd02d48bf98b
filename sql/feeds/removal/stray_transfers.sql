-- A transfer may name a trip and the station whose platform that trip has lost.
SELECT "#row"
FROM (SELECT "#row", unnest([from_trip_id, to_trip_id]) AS trip_id, unnest([from_stop_id, to_stop_id]) AS place FROM {transfers})
SEMI JOIN work.lost_calls USING (trip_id)
ANTI JOIN (
    SELECT trip_id, unnest([stop_id, parent_station]) AS place
    FROM {stop_times}
    SEMI JOIN work.lost_calls USING (trip_id)
    JOIN {stops} USING (stop_id)
) USING (trip_id, place)
WHERE place NOT NULL
