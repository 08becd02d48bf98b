-- Pathways must reach every platform of their station, so a station that has them is shared only whole.
WITH placed AS (
    SELECT stop.stop_id AS id, stop.digest, coalesce(parent.parent_station, stop.parent_station, stop.stop_id) AS station,
        (stop.parent_station NOT NULL)::INTEGER + (parent.parent_station NOT NULL)::INTEGER AS depth
    FROM (SELECT stop_id, parent_station, {row} AS digest FROM {stops}) AS stop
    LEFT JOIN {stops} AS parent ON parent.stop_id = stop.parent_station
), ways AS (
    SELECT station AS id, string_agg(way, '' ORDER BY way) AS ways
    FROM (SELECT from_stop_id AS id, {pathway} AS way FROM {pathways})
    JOIN placed USING (id)
    GROUP BY 1
), insides AS (
    SELECT station AS id, string_agg(digest, '' ORDER BY digest) AS inside FROM placed WHERE station IN (SELECT id FROM ways) GROUP BY 1
)
SELECT id, min(concat(digest, ways, inside)) AS digest, max(depth) AS depth
FROM placed
LEFT JOIN ways USING (id)
LEFT JOIN insides USING (id)
GROUP BY id
