-- The places in stations with pathways that cannot be both reached from an entrance and left through one.
WITH RECURSIVE ways AS (
    SELECT from_stop_id AS origin, to_stop_id AS target FROM {pathways}
    UNION
    SELECT to_stop_id, from_stop_id FROM {pathways} WHERE is_bidirectional = '1'
), entered (id) AS (
    SELECT stop_id FROM {stops} WHERE location_type = '2'
    UNION
    SELECT target FROM ways JOIN entered ON origin = id
), exited (id) AS (
    SELECT stop_id FROM {stops} WHERE location_type = '2'
    UNION
    SELECT origin FROM ways JOIN exited ON target = id
), places AS (
    SELECT stop.stop_id AS id, coalesce(stop.location_type, '0') AS type, stop.stop_access,
        coalesce(parent.parent_station, stop.parent_station) AS station
    FROM {stops} AS stop
    JOIN {stops} AS parent ON parent.stop_id = stop.parent_station
)
SELECT id, type, (
    SELECT list(pathway_id) FROM {pathways} JOIN places AS inside ON inside.id = from_stop_id WHERE inside.station = places.station
) AS pathways
FROM places
WHERE type IN ('0', '3', '4') AND stop_access IS DISTINCT FROM '1' AND pathways NOT NULL
    AND id NOT IN (SELECT parent_station FROM {stops} WHERE parent_station NOT NULL)
    AND id NOT IN (FROM entered INTERSECT FROM exited)
