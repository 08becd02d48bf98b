CREATE TABLE feed_routes AS
SELECT
    route_id, route_short_name, route_long_name,
    line_number(coalesce(route_short_name, route_long_name)) AS line,
    mode_bits(route_type) AS modes
FROM gtfs_routes;

-- Numbered by what they are, since the numbers of `gtfs_patterns` follow the order of rows.
CREATE TABLE feed_patterns AS
SELECT (row_number() OVER (ORDER BY route_id, stops))::INTEGER AS pattern, route_id, stops, trips
FROM (
    SELECT route_id, stops, sum(trip_count)::INTEGER AS trips
    FROM (SELECT route_id, pattern, sum(trip_count) AS trip_count FROM gtfs_trip_groups GROUP BY ALL)
    JOIN gtfs_patterns USING (pattern)
    SEMI JOIN feed_routes USING (route_id)
    GROUP BY ALL
);

CREATE VIEW pattern_calls AS
SELECT pattern AS way, position, stop AS place, lat, lon
FROM (SELECT pattern, unnest(stops) AS stop, generate_subscripts(stops, 1) AS position FROM feed_patterns)
JOIN gtfs_stops USING (stop);

CREATE TABLE feed_stops AS
SELECT
    stop, stop_id, stop_code, platform_code, lat, lon,
    stop_name AS name,
    parent_station AS station,
    label_key(platform_code) AS label,
    coalesce(modes, 0) AS modes,
    coalesce(lines, []) AS lines,
    coalesce(east, CASE bound WHEN 'E' THEN 1 WHEN 'W' THEN -1 ELSE 0 END) AS east,
    coalesce(north, CASE bound WHEN 'N' THEN 1 WHEN 'S' THEN -1 ELSE 0 END) AS north,
    modes IS NOT NULL OR NOT EXISTS (FROM feed_patterns) AS is_served
FROM gtfs_stops
LEFT JOIN headings('pattern_calls') ON place = stop
LEFT JOIN (
    SELECT stop, bit_or(modes) AS modes, list_sort(list_distinct(list(line))) AS lines
    FROM (SELECT DISTINCT route_id, stop FROM (SELECT route_id, unnest(stops) AS stop FROM feed_patterns))
    JOIN feed_routes USING (route_id)
    GROUP BY stop
) USING (stop);
