-- ATLAS itineraries and calls keep their numbers; those of OSM follow.
CREATE TABLE itineraries AS
SELECT
    itinerary AS id,
    'atlas' AS source,
    atlas_itinerary_id AS source_itinerary_id,
    family.id AS line_family_id,
    direction_id, pattern_hash,
    concat_ws(': ', public_name, direction_label) AS display_name,
    representative_headsign, from_name, to_name, trip_count, shape_id,
    length AS canonical_stop_count
FROM atlas_itineraries
JOIN line_families AS family USING (atlas_line_id)

UNION ALL BY NAME
SELECT
    (SELECT count(*) FROM atlas_itineraries) + row_number() OVER (ORDER BY relation_id::BIGINT) AS id,
    'osm' AS source,
    relation_id AS source_itinerary_id,
    family.id AS line_family_id,
    direction_id,
    left(sha1(call_keys), 16) AS pattern_hash,
    coalesce(name, route.ref) AS display_name,
    to_name AS representative_headsign,
    coalesce(from_name, first_label) AS from_name,
    coalesce(to_name, last_label) AS to_name,
    gtfs_shape_id AS shape_id,
    coalesce(length, 0) AS canonical_stop_count
FROM osm_route_relations AS route
JOIN line_families AS family ON source = 'osm' AND source_family_id = family_key
LEFT JOIN (
    SELECT
        relation_id,
        count(*) AS length,
        string_agg(canonical_stop_key, '>' ORDER BY stop_sequence) AS call_keys,
        arg_min(stop_label, stop_sequence) AS first_label,
        arg_max(stop_label, stop_sequence) AS last_label
    FROM osm_route_relation_stops
    GROUP BY relation_id
) USING (relation_id);

-- `station` is what calls are compared by, since another platform of the same station counts as the same stop.
CREATE VIEW stop_calls AS
SELECT
    id,
    itinerary AS itinerary_id,
    stop_sequence,
    gtfs_stop_id AS source_stop_id,
    resolved_sloid AS source_sloid,
    resolved_sloid_variants AS source_sloid_variants,
    canonical_stop_key, stop_label,
    uic_number AS uic_ref,
    platform_code, stop_lat, stop_lon,
    coalesce(number, uic_number, canonical_stop_key) AS station
FROM atlas_itinerary_stop_calls
LEFT JOIN platforms ON sloid = resolved_sloid

UNION ALL BY NAME
SELECT
    (SELECT count(*) FROM atlas_itinerary_stop_calls) + call.id AS id,
    itineraries.id AS itinerary_id,
    stop_sequence,
    sloid AS source_sloid,
    variants AS source_sloid_variants,
    osm_node_id AS source_node_id,
    canonical_stop_key, stop_label, call.uic_ref,
    local_ref AS platform_code,
    stop_lat, stop_lon,
    stop_role AS member_role,
    coalesce(station, canonical_stop_key) AS station
FROM osm_route_relation_stops AS call
JOIN element_identity USING (element)
JOIN itineraries ON source = 'osm' AND source_itinerary_id = relation_id;

CREATE TABLE called_stations AS SELECT itinerary_id, stop_sequence, hash(station) AS station FROM stop_calls;
