-- Between stops that another feed has too, a rule for any route becomes one for each of this feed's routes there.
WITH shared AS (
    {shared_stops}
), calling AS (
    SELECT DISTINCT unnest([stop_id, parent_station]) AS place, route_id AS route
    FROM (SELECT DISTINCT stop_id, route_id FROM {stop_times} JOIN {trips} USING (trip_id))
    JOIN {stops} USING (stop_id)
), expanded AS (
    SELECT given.* REPLACE (coalesce(from_route_id, origin.route) AS from_route_id, coalesce(to_route_id, target.route) AS to_route_id),
        -- The spec's order of precedence.
        CASE WHEN from_trip_id NOT NULL THEN 3 ELSE (from_route_id NOT NULL)::INTEGER END
            + CASE WHEN to_trip_id NOT NULL THEN 3 ELSE (to_route_id NOT NULL)::INTEGER END AS "#rank"
    FROM (SELECT *, from_stop_id IN (FROM shared) OR to_stop_id IN (FROM shared) AS "#shared" FROM {transfers}) AS given
    LEFT JOIN calling AS origin ON "#shared" AND origin.place = from_stop_id AND coalesce(from_route_id, from_trip_id) IS NULL
    LEFT JOIN calling AS target ON "#shared" AND target.place = to_stop_id AND coalesce(to_route_id, to_trip_id) IS NULL
)
SELECT * EXCLUDE ("#rank", "#shared")
FROM expanded
-- No trip of this feed could use the others.
WHERE "#shared" IS NOT true OR (coalesce(from_route_id, from_trip_id) NOT NULL AND coalesce(to_route_id, to_trip_id) NOT NULL)
QUALIFY rank() OVER (PARTITION BY from_stop_id, to_stop_id, from_route_id, to_route_id, from_trip_id, to_trip_id ORDER BY "#rank" DESC) = 1
ORDER BY "#row", from_route_id, to_route_id
