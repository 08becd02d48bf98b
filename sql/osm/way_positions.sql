UPDATE osm_elements
SET lat = means.lat, lon = means.lon
FROM (
    -- Decimals sum exactly, so the mean does not depend on the order of rows.
    SELECT way_id, round(avg(nodes.lat), 7) AS lat, round(avg(nodes.lon), 7) AS lon
    FROM osm_way_nodes
    JOIN (
        SELECT DISTINCT id, try_cast(fourth[2:] AS DECIMAL(10, 7)) AS lat, try_cast(third[2:] AS DECIMAL(10, 7)) AS lon
        FROM opl_lines(getvariable('opl'))
    ) AS nodes ON nodes.id = node_id
    GROUP BY way_id
) AS means
WHERE kind = 'w' AND id = way_id;
