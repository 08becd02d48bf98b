-- What each OSM element stands for: the platform that it matched, else its station's only one, else its station.
CREATE TABLE element_identity AS
WITH matched AS (
    SELECT
        element,
        arg_min(sloid, (match_type = 'duplicate_propagation', distance, platform)) AS sloid,
        list_sort(list(sloid)) AS variants
    FROM entries
    JOIN platforms USING (platform)
    WHERE stop_type = 'matched'
    GROUP BY element
), sole_platforms AS (
    SELECT number, min(sloid) AS sloid FROM platforms GROUP BY number HAVING count(*) = 1
), identified AS (
    SELECT
        element, node_id, lat, lon, uic_ref, local_ref, public_transport, numbers,
        coalesce(name, uic_name) AS label,
        coalesce(matched.sloid, sole.sloid) AS sloid,
        matched.sloid IS NOT NULL AS is_matched,
        coalesce(variants, list_distinct([sole.sloid])) AS variants
    FROM elements
    LEFT JOIN matched USING (element)
    LEFT JOIN sole_platforms AS sole ON sole.number = uic_ref
)
SELECT
    identified.* REPLACE (to_json(variants)::VARCHAR AS variants),
    coalesce(sloid, 'uic:' || uic_ref, 'osm:' || node_id) AS call_key,
    coalesce(platforms.number, numbers[1]) AS station
FROM identified
LEFT JOIN platforms USING (sloid);

-- A route lists a stop as a stop position, a platform or both. The nth of each at one stop are one call.
CREATE TABLE osm_calls AS
WITH listed AS (
    SELECT
        relation_id, sequence, role, element, station, label, is_matched, lat, lon,
        CASE
            WHEN starts_with(role, 'platform') THEN true
            WHEN starts_with(role, 'stop') THEN false
            ELSE public_transport IS DISTINCT FROM 'stop_position'
        END AS is_platform
    FROM route_stops
    JOIN element_identity USING (element)
), stepped AS (
    SELECT
        * EXCLUDE (lat, lon),
        is_platform <> lag(is_platform) OVER along AS changes_kind,
        NOT coalesce(
            station = lag(station) OVER along,
            coalesce(label = lag(label) OVER along, true) AND metres(lat, lon, lag(lat) OVER along, lag(lon) OVER along) <= 50,
            false
        ) AS is_next_stop
    FROM listed
    WINDOW along AS (PARTITION BY relation_id ORDER BY sequence)
), visits AS (
    SELECT
        *,
        -- Some routes list all stop positions first and then all platforms, so neighbours say nothing.
        CASE WHEN count(*) FILTER (changes_kind) OVER whole = 1 AND count(*) FILTER (is_platform) OVER whole > 1
                AND count(*) FILTER (NOT is_platform) OVER whole > 1
            THEN hash(coalesce(station, label, 'element ' || element))
            ELSE count(*) FILTER (is_next_stop) OVER (whole ORDER BY sequence)
        END AS visit
    FROM stepped
    WINDOW whole AS (PARTITION BY relation_id)
), calls AS (
    SELECT
        relation_id,
        min(sequence) AS first_sequence,
        arg_min(sequence, (NOT is_matched)::BIGINT * 2 ** 33 + (station IS NULL)::BIGINT * 2 ** 32 + sequence) AS sequence
    FROM (SELECT *, row_number() OVER (PARTITION BY relation_id, visit, is_platform ORDER BY sequence) AS nth FROM visits)
    GROUP BY relation_id, visit, nth
)
SELECT
    relation_id, element, role,
    (row_number() OVER (PARTITION BY relation_id ORDER BY first_sequence))::INTEGER AS stop_sequence
FROM calls
JOIN route_stops USING (relation_id, sequence);

CREATE TABLE osm_route_relation_stops AS
SELECT
    row_number() OVER (ORDER BY osm_calls.relation_id, stop_sequence) AS id,
    route.relation_id, direction_id, stop_sequence,
    node_id AS osm_node_id, role AS stop_role, call_key AS canonical_stop_key, label AS stop_label, uic_ref,
    lat AS stop_lat, lon AS stop_lon,
    -- For linking; not published.
    element
FROM osm_calls
JOIN element_identity USING (element)
JOIN osm_route_relations AS route ON route.relation_id::BIGINT = osm_calls.relation_id;
