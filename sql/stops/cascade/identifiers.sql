CREATE TABLE decided AS
SELECT platform, representative, element, target, verdict <> 'reject' AS is_link
FROM decisions
JOIN platforms ON sloid = stop_id
LEFT JOIN elements ON osm = CASE kind WHEN 'n' THEN 'node/' ELSE 'way/' END || id
LEFT JOIN unit_members USING (element)
WHERE element IS NOT NULL OR osm IS NULL;

-- A rejection without an element says that the platform has none.
CREATE MACRO is_rejected(own, other) AS EXISTS (
    FROM decided WHERE NOT is_link AND decided.representative = own AND coalesce(decided.target, other) = other
);
DELETE FROM candidates WHERE is_rejected(candidates.platform, candidates.target);

CREATE TABLE named_links AS
SELECT platform, element, representative, target, 'decision' AS match_type FROM decided WHERE is_link
UNION ALL
SELECT platform, element, representative, target, 'sloid_identifier'
FROM (SELECT element, unnest(sloids) AS sloid, lat AS osm_lat, lon AS osm_lon FROM elements)
JOIN platforms USING (sloid)
JOIN unit_members USING (element)
WHERE role <> 'trio_middle' AND metres(lat, lon, osm_lat, osm_lon) <= 150
    AND NOT is_rejected(platforms.representative, unit_members.target)
    AND representative NOT IN (SELECT representative FROM decided WHERE is_link)
    AND target NOT IN (SELECT target FROM decided WHERE is_link);

INSERT INTO links SELECT DISTINCT representative, target, match_type FROM named_links;
