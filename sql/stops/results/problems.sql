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

CREATE TABLE problems AS
WITH matched AS (
    SELECT
        entries.id,
        CASE
            WHEN distance <= 15 THEN NULL
            WHEN distance <= 25 OR platforms.operator = 'SBB' THEN 3
            WHEN distance <= 80 THEN 2
            ELSE 1
        END AS distance,
        CASE
            WHEN len(numbers) > 0 AND NOT list_contains(numbers, number) THEN 1
            WHEN lower(official_name_key) <> lower(uic_name_key) THEN 1
            WHEN designation_key <> label_key THEN 2
            WHEN elements.operator IS NOT NULL AND NOT names_operator(elements.operator, platforms.operator) THEN 3
        END AS attributes,
        CASE WHEN contradictions.target IS NOT NULL THEN 2 END AS contradicts_route_matching,
        CASE WHEN is_shared AND platform = representative AND element = target AND stop_kind = 'platform'
            AND match_type <> 'decision' THEN 2 END AS shared_node
    FROM entries
    JOIN platforms USING (platform)
    JOIN elements USING (element)
    JOIN unit_members USING (element)
    LEFT JOIN contradictions USING (representative, target)
), element_counts AS (
    SELECT element, count(all_platforms) = 0 AS is_unknown, bool_or(counts_differ) AS counts_differ
    FROM element_numbers
    JOIN number_counts USING (number)
    GROUP BY element
), found AS (
    SELECT id, problem_type, priority
    FROM matched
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
    stable_id([problem_type, sloid, osm_node_id]) AS problem_id
FROM found
JOIN stops_matched USING (id);
