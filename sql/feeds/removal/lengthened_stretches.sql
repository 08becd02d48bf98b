-- {column} holds up to the next stop. These calls' stretch now takes in one for which it was another.
WITH kept AS (
    SELECT *, try_cast(stop_sequence AS DOUBLE) AS place FROM {stop_times} SEMI JOIN work.lost_calls USING (trip_id)
    QUALIFY place < max(place) OVER (PARTITION BY trip_id)
)
SELECT kept."#row"
FROM work.lost_calls AS lost
ASOF JOIN kept ON kept.trip_id = lost.trip_id AND try_cast(lost.stop_sequence AS DOUBLE) > kept.place
WHERE lost.{column} IS DISTINCT FROM kept.{column}
    AND try_cast(lost.stop_sequence AS DOUBLE) < (
        SELECT max(try_cast(stop_sequence AS DOUBLE)) FROM {stop_times} AS later WHERE later.trip_id = lost.trip_id
    )
