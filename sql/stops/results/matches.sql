CREATE TABLE matches AS
WITH direct AS (
    SELECT platform, target AS element, match_type FROM links WHERE match_type NOT IN ('decision', 'sloid_identifier')
    UNION ALL
    SELECT platform, element, match_type FROM named_links
), duplicates AS (
    SELECT twin.platform, element, min(linked.sloid) AS follows
    FROM (
        SELECT representative, element, sloid
        FROM direct
        JOIN platforms USING (platform)
        JOIN (SELECT representative, count(*) AS twins FROM platforms GROUP BY ALL) USING (representative)
        -- An outsize group follows only one of its matches.
        QUALIFY twins <= most_twins() OR element = min(element) OVER (PARTITION BY representative)
    ) AS linked
    JOIN platforms AS twin USING (representative)
    WHERE twin.platform NOT IN (SELECT platform FROM direct)
    GROUP BY ALL
), partners AS (
    SELECT platform, partner.element, node_id AS follows
    FROM direct
    JOIN elements USING (element)
    JOIN unit_members AS linked USING (element)
    JOIN unit_members AS partner USING (target)
    WHERE partner.element NOT IN (SELECT element FROM direct)
), all_matches AS (
    SELECT *, NULL AS note FROM direct
    UNION ALL
    SELECT platform, element, 'duplicate_propagation', 'Duplicate of the matched platform ' || follows FROM duplicates
    UNION ALL
    SELECT platform, element, 'osm_group_propagation', 'Paired with the matched node ' || follows FROM partners
)
SELECT all_matches.*, metres(platforms.lat, platforms.lon, elements.lat, elements.lon) AS distance,
    -- An element is one platform at most. The same one is the best for both nodes of a pair.
    row_number() OVER (
        PARTITION BY element
        ORDER BY match_type = 'duplicate_propagation', log_odds DESC,
            metres(platforms.lat, platforms.lon, unit.lat, unit.lon), platform
    ) > 1 AS is_shared
FROM all_matches
JOIN platforms USING (platform)
JOIN elements USING (element)
JOIN unit_members USING (element)
JOIN (SELECT element AS target, lat, lon FROM elements) AS unit USING (target)
LEFT JOIN scores USING (platform, target);

-- A row per match or unmatched entry. `nearest` is the distance to the closest record of the other side, if within reach.
CREATE TABLE entries AS
WITH complete_trios AS (
    SELECT unit
    FROM unit_members
    SEMI JOIN matches USING (element)
    WHERE role = 'trio_side'
    GROUP BY unit
    HAVING count(*) = 2
), all_entries AS (
    SELECT *, 'matched' AS stop_type FROM matches
    UNION ALL BY NAME
    SELECT platform, 'atlas_unmatched' AS stop_type FROM platforms ANTI JOIN matches USING (platform)
    UNION ALL BY NAME
    SELECT
        element,
        CASE WHEN role = 'trio_middle' AND unit IN (FROM complete_trios) THEN 'effectively_matched' ELSE 'osm_unmatched' END
            AS stop_type
    FROM unit_members
    ANTI JOIN matches USING (element)
)
SELECT
    (row_number() OVER (ORDER BY platform NULLS LAST, element))::INTEGER AS id,
    platform, element, stop_type, all_entries.distance, coalesce(is_shared, false) AS is_shared,
    coalesce(CASE WHEN platform IS NULL THEN to_platform.distance ELSE to_element.distance END, 'infinity') AS nearest,
    CASE WHEN stop_type = 'atlas_unmatched' AND nearest > 50 THEN 'no_nearby_counterpart' ELSE match_type END AS match_type,
    CASE WHEN stop_type = 'effectively_matched' THEN 'Stop position between two matched platforms' ELSE note END AS note
FROM all_entries
LEFT JOIN nearest_element AS to_element ON to_element.left_id = platform
LEFT JOIN nearest_platform AS to_platform ON to_platform.left_id = element;

CREATE VIEW stops_matched AS
SELECT
    entries.id, sloid, node_id AS osm_node_id, stop_type, match_type,
    platforms.lat AS atlas_lat, platforms.lon AS atlas_lon, elements.lat AS osm_lat, elements.lon AS osm_lon,
    distance AS distance_m, note AS matching_notes, is_shared
FROM entries
LEFT JOIN platforms USING (platform)
LEFT JOIN elements USING (element)
ORDER BY entries.id;
