CREATE MACRO transport_mode(route_type) AS
    CASE
        WHEN route_type IN ('train', 'light_rail', 'railway', 'subway', 'monorail', '1', '2', '12')
            OR regexp_full_match(route_type, '[14]\d\d') THEN 'rail'
        WHEN route_type IN ('bus', 'trolleybus', 'coach', 'minibus', 'share_taxi', '3', '11')
            OR regexp_full_match(route_type, '([278]|15)\d\d') THEN 'bus'
        WHEN route_type IN ('tram', '0', '5') OR regexp_full_match(route_type, '9\d\d') THEN 'tram'
        WHEN route_type IN ('ferry', '4') OR regexp_full_match(route_type, '1[02]\d\d') THEN 'ferry'
        WHEN route_type IN ('aerialway', '6') OR regexp_full_match(route_type, '13\d\d') THEN 'aerialway'
        WHEN route_type IN ('funicular', '7') OR regexp_full_match(route_type, '14\d\d') THEN 'funicular'
    END;

CREATE TABLE family_candidates AS
WITH family_stations AS (
    SELECT DISTINCT line_family_id AS id, station FROM called_stations JOIN itineraries ON itineraries.id = itinerary_id
), families AS (
    SELECT
        id, source, source_family_id, gtfs_route_id, display_route_id, normalized_route_id, route_type,
        line_number(ref) AS line,
        line_digits(line) AS digits,
        transport_mode(route_type) AS mode,
        coalesce(stations, 0) AS stations
    FROM line_families
    LEFT JOIN (SELECT id, count(*) AS stations FROM family_stations GROUP BY id) USING (id)
    WHERE NOT is_non_gtfs
), official AS (
    FROM families WHERE source = 'atlas'
), mapped AS (
    FROM families WHERE source = 'osm'
), served AS (
    SELECT id, source, digits, station FROM families JOIN family_stations USING (id)
), shared AS (
    SELECT a.id AS atlas_id, b.id AS osm_id, count(*) AS shared
    FROM served AS a
    JOIN served AS b USING (digits, station)
    WHERE a.source = 'atlas' AND b.source = 'osm'
    GROUP BY ALL
), same_line AS (
    SELECT
        atlas_id, osm_id,
        -- Route ids are reused between timetable years, so a normalised one needs this second witness.
        list_contains(tag_values(b.normalized_route_id), a.normalized_route_id) AS same_normalised_id,
        (a.mode = b.mode OR (a.mode = 'tram' AND b.route_type = 'light_rail'))
            AND shared >= greatest(2, least(4, a.stations, b.stations)) AS same_stops
    FROM shared
    JOIN official AS a ON a.id = atlas_id
    JOIN mapped AS b ON b.id = osm_id
    WHERE a.line = b.line OR a.digits IN (a.line, b.line)
), found AS (
    SELECT a.id AS atlas_id, b.id AS osm_id, 3 AS tier
    FROM official AS a
    JOIN (SELECT id, unnest(tag_values(gtfs_route_id)) AS route_id FROM mapped) AS b ON route_id = a.gtfs_route_id
    UNION ALL
    SELECT atlas_id, osm_id, 2 FROM same_line WHERE same_normalised_id
    UNION ALL
    SELECT a.id, b.id, 1 FROM official AS a JOIN mapped AS b ON b.display_route_id = a.gtfs_route_id
    UNION ALL
    SELECT atlas_id, osm_id, 0 FROM same_line WHERE same_stops
)
SELECT
    atlas_id, osm_id,
    ['line_number_and_stops', 'display_route_id_match', 'normalized_gtfs_route_id', 'exact_gtfs_route_id'][max(tier) + 1]
        AS method,
    [0.85, 0.9, 0.95, 1.0][max(tier) + 1]::DOUBLE AS score,
    -- Of two lines with one number on the same stops, the regular one has many times the trips of the night service.
    link_weight(max(tier), -coalesce(max(shared), 0) * (1 + ln(1 + max(trips)))) AS weight
FROM found
JOIN (SELECT line_family_id AS atlas_id, coalesce(sum(trip_count), 0) AS trips FROM itineraries GROUP BY ALL) USING (atlas_id)
LEFT JOIN shared USING (atlas_id, osm_id)
GROUP BY atlas_id, osm_id;
