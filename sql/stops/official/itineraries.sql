CREATE TABLE pattern_calls AS
SELECT
    pattern, stop,
    (row_number() OVER (PARTITION BY pattern ORDER BY position))::INTEGER AS stop_sequence,
    coalesce('uic:' || uic_number, sloid, 'gtfs:' || stop_id) AS call_key
FROM (SELECT pattern, unnest(stops) AS stop, generate_subscripts(stops, 1) AS position FROM gtfs_patterns)
JOIN resolved_stops USING (stop);

-- Patterns that differ only in their platforms have one shape.
CREATE TABLE shapes AS
SELECT *, left(sha1(shape_id), 16) AS shape_hash
FROM (
    SELECT pattern, count(*) AS length, string_agg(call_key, '>' ORDER BY stop_sequence) AS shape_id
    FROM pattern_calls
    GROUP BY pattern
);

CREATE TABLE buckets AS
SELECT
    route_id, direction_id, headsign, pattern, shape_hash, length, trip_count,
    coalesce(headsign, short_name, shape_hash) AS bucket_key,
    concat_ws(':', route_id, coalesce(direction_id::VARCHAR, 'na'), bucket_key) AS atlas_itinerary_id
FROM gtfs_trip_groups
JOIN shapes USING (pattern);

CREATE TABLE bucket_shapes AS
SELECT (row_number() OVER (ORDER BY atlas_itinerary_id))::INTEGER AS itinerary, *
FROM (
    SELECT
        atlas_itinerary_id, shape_hash,
        min(route_id) AS route_id,
        min(direction_id) AS direction_id,
        min(bucket_key) AS bucket_key,
        min(pattern) AS pattern,
        min(min(headsign)) OVER bucket AS headsign,
        sum(sum(trip_count)) OVER bucket AS trips
    FROM buckets
    GROUP BY atlas_itinerary_id, shape_hash
    WINDOW bucket AS (PARTITION BY atlas_itinerary_id)
    QUALIFY row_number() OVER (bucket ORDER BY sum(trip_count) DESC, min(length) DESC, shape_hash DESC) = 1
);

-- At each position, the platform that most trips use stands for the call; all of them are its variants.
CREATE TABLE atlas_itinerary_stop_calls AS
WITH usage AS (
    SELECT itinerary, stop_sequence, stop, sum(trip_count) AS trips
    FROM bucket_shapes
    JOIN buckets USING (atlas_itinerary_id, shape_hash)
    JOIN pattern_calls ON pattern_calls.pattern = buckets.pattern
    GROUP BY ALL
), calls AS (
    SELECT
        itinerary, stop_sequence,
        arg_min(stop, (sloid IS NULL, -trips, stop)) AS stop,
        list_sort(list_distinct(list(sloid))) AS variants
    FROM usage
    JOIN resolved_stops USING (stop)
    GROUP BY ALL
)
SELECT
    row_number() OVER (ORDER BY itinerary, stop_sequence) AS id,
    atlas_itinerary_id,
    stop_sequence,
    stop_id AS gtfs_stop_id,
    sloid AS resolved_sloid,
    to_json(variants)::VARCHAR AS resolved_sloid_variants,
    coalesce(sloid, 'gtfs:' || stop_id) AS canonical_stop_key,
    stop_name AS stop_label,
    uic_number,
    coalesce(platform_code, normalized_local_ref) AS platform_code,
    stop_lat,
    stop_lon,
    -- For matching; not published.
    itinerary,
    variants
FROM calls
JOIN bucket_shapes USING (itinerary)
JOIN resolved_stops USING (stop);

CREATE TABLE atlas_itineraries AS
SELECT
    atlas_itinerary_id,
    route_id AS atlas_line_id,
    direction_id,
    bucket_key AS pattern_hash,
    headsign AS representative_headsign,
    direction_label(from_name, to_name) AS direction_label,
    trips::INTEGER AS trip_count,
    shape_id,
    -- For matching; not published.
    itinerary, from_name, to_name, length
FROM bucket_shapes
JOIN shapes USING (pattern)
JOIN (
    SELECT itinerary, arg_min(stop_label, stop_sequence) AS from_name, arg_max(stop_label, stop_sequence) AS to_name
    FROM atlas_itinerary_stop_calls
    GROUP BY itinerary
) USING (itinerary);

CREATE VIEW atlas_line_families AS
SELECT route_id AS atlas_line_id, normalised_route_id(route_id) AS route_id_normalized, * EXCLUDE (route_id)
FROM (SELECT DISTINCT route_id FROM bucket_shapes)
LEFT JOIN gtfs_routes USING (route_id);

-- A duplicate group shares its lines, because GTFS resolves to only one of its members.
CREATE VIEW platform_evidence AS
SELECT representative, list_distinct(flatten(list(tokens))) AS tokens, list_distinct(list(direction)) AS directions,
    bit_or(modes) AS modes
FROM (SELECT itinerary, unnest(variants) AS sloid FROM atlas_itinerary_stop_calls)
JOIN platforms USING (sloid)
JOIN (
    SELECT itinerary, route_tokens(atlas_line_id, direction_id) AS tokens, direction_key(direction_label) AS direction,
        mode_bits(route_type) AS modes
    FROM atlas_itineraries
    LEFT JOIN gtfs_routes ON route_id = atlas_line_id
) USING (itinerary)
GROUP BY representative;
