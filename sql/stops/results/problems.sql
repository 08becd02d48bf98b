CREATE TABLE number_counts AS
SELECT number, all_platforms, osm_elements, coalesce(all_platforms, 0) <> coalesce(platform_like, 0) AS counts_differ
FROM stations
FULL JOIN (
    SELECT
        number,
        count(*) AS osm_elements,
        count(*) FILTER (public_transport IN ('platform', 'stop_position')) AS platform_like
    FROM element_numbers
    JOIN elements USING (element)
    GROUP BY number
) USING (number);

-- Once for each group of duplicates, which shares its lines.
CREATE TABLE contradictions AS
SELECT representative, target
FROM (
    SELECT DISTINCT representative, target FROM matches JOIN platforms USING (platform) JOIN unit_members USING (element)
)
JOIN platform_evidence AS official USING (representative)
JOIN target_evidence AS mapped USING (target)
WHERE CASE
    WHEN len(official.tokens) > 0 AND len(mapped.tokens) > 0 THEN NOT list_has_any(official.tokens, mapped.tokens)
    WHEN len(official.directions) > 0 AND len(mapped.directions) > 0
        THEN NOT list_has_any(official.directions, mapped.directions)
END;

-- What each side of a contradiction says, for whoever has to settle it.
CREATE MACRO route_line(line, direction, id) AS concat_ws(' ', line, replace(direction, ' -> ', ' → '), '(' || id || ')');
CREATE TABLE contradicted AS
SELECT representative, target, atlas_routes, osm_routes
FROM contradictions
JOIN (
    SELECT representative, array_to_string(list_sort(list_distinct(list(line)))[:20], '; ') AS atlas_routes
    FROM (SELECT itinerary, unnest(variants) AS sloid FROM atlas_itinerary_stop_calls)
    JOIN (FROM platforms SEMI JOIN contradictions USING (representative)) USING (sloid)
    JOIN (
        SELECT itinerary, route_line(route_short_name, direction_label, atlas_line_id) AS line
        FROM atlas_itineraries
        JOIN atlas_line_families USING (atlas_line_id)
    ) USING (itinerary)
    GROUP BY representative
) USING (representative)
JOIN (
    SELECT target, array_to_string(list_sort(list_distinct(list(line)))[:20], '; ') AS osm_routes
    FROM route_stops
    JOIN (FROM unit_members SEMI JOIN contradictions USING (target)) USING (element)
    JOIN (SELECT relation_id, route_line(ref, label, concat_ws(', ', route_ids, 'relation ' || relation_id)) AS line FROM relation_evidence)
        USING (relation_id)
    GROUP BY target
) USING (target);

CREATE TABLE matched AS
SELECT
    entries.id, distance, platforms.operator, atlas_routes, osm_routes,
    len(numbers) > 0 AND NOT list_contains(numbers, number) AS number_differs,
    lower(official_name_key) <> lower(uic_name_key) AS name_differs,
    designation_key <> label_key AS label_differs,
    elements.operator IS NOT NULL AND NOT names_operator(elements.operator, platforms.operator) AS operator_differs,
    is_shared AND platform = representative AND element = target AND stop_kind = 'platform' AND match_type <> 'decision'
        AS lacks_own_node
FROM entries
JOIN platforms USING (platform)
JOIN elements USING (element)
JOIN unit_members USING (element)
LEFT JOIN contradicted USING (representative, target);

CREATE TABLE problems AS
WITH graded AS (
    SELECT
        id,
        CASE WHEN distance <= 15 THEN NULL WHEN distance <= 25 OR operator = 'SBB' THEN 3 WHEN distance <= 80 THEN 2 ELSE 1 END
            AS distance,
        CASE WHEN number_differs OR name_differs THEN 1 WHEN label_differs THEN 2 WHEN operator_differs THEN 3 END AS attributes,
        CASE WHEN atlas_routes IS NOT NULL THEN 2 END AS contradicts_route_matching,
        CASE WHEN lacks_own_node THEN 2 END AS shared_node
    FROM matched
), element_counts AS (
    SELECT element, count(all_platforms) = 0 AS is_unknown, bool_or(counts_differ) AS counts_differ
    FROM element_numbers
    JOIN number_counts USING (number)
    GROUP BY element
), found AS (
    SELECT id, problem_type, priority
    FROM graded
    UNPIVOT (priority FOR problem_type IN (distance, attributes, contradicts_route_matching, shared_node))

    UNION ALL
    SELECT id, 'unmatched', CASE WHEN osm_elements IS NULL OR nearest > 80 THEN 1 WHEN nearest > 50 OR counts_differ THEN 2 ELSE 3 END
    FROM entries
    JOIN platforms USING (platform)
    JOIN number_counts USING (number)
    WHERE stop_type = 'atlas_unmatched'

    UNION ALL
    SELECT entries.id, 'unmatched', CASE WHEN is_unknown THEN 1 WHEN nearest > 50 OR counts_differ THEN 2 ELSE 3 END
    FROM entries
    JOIN elements USING (element)
    LEFT JOIN element_counts USING (element)
    -- ATLAS lists platforms, so a station that it knows has no counterpart to find.
    WHERE stop_type = 'osm_unmatched' AND NOT (is_station AND coalesce(NOT is_unknown, false))

    UNION ALL
    SELECT id, 'duplicates', CASE WHEN node_ids IS NOT NULL THEN 3 ELSE 2 END
    FROM entries
    LEFT JOIN osm_duplicates USING (element)
    LEFT JOIN platforms USING (platform)
    WHERE node_ids IS NOT NULL OR (is_duplicate AND match_type IS DISTINCT FROM 'duplicate_propagation')
)
SELECT
    row_number() OVER (ORDER BY found.id, problem_type) AS id, found.id AS stop_id, problem_type, priority,
    stable_id([problem_type, sloid, osm_node_id]) AS problem_id,
    CASE WHEN problem_type = 'attributes' THEN concat_ws(
        ', ', if(number_differs, 'number', NULL), if(name_differs, 'name', NULL), if(label_differs, 'label', NULL),
        if(operator_differs, 'operator', NULL)
    ) END AS differing,
    CASE WHEN problem_type = 'contradicts_route_matching' THEN atlas_routes END AS atlas_routes,
    CASE WHEN problem_type = 'contradicts_route_matching' THEN osm_routes END AS osm_routes
FROM found
JOIN stops_matched USING (id)
LEFT JOIN matched USING (id);
