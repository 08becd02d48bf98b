-- Neither a station nor the other node of a pair is another candidate.
CREATE TABLE passed_over AS
SELECT DISTINCT entries.id
FROM entries
JOIN unit_members AS own USING (element)
JOIN nearest_stops ON left_id = platform
JOIN unit_members AS other ON other.element = right_id
WHERE nearest_stops.distance < entries.distance AND other.target <> own.target;

-- Each match with its stage, and whether its platform or OSM unit has several partners.
CREATE TABLE staged_matches AS
WITH matched AS (
    SELECT entries.*, target, representative
    FROM entries
    JOIN unit_members USING (element)
    JOIN platforms USING (platform)
    WHERE stop_type = 'matched'
)
SELECT
    *,
    CASE
        WHEN match_type IN ('decision', 'sloid_identifier', 'exact', 'name') THEN match_type
        WHEN starts_with(match_type, 'route_') THEN 'route'
        WHEN ends_with(match_type, '_propagation') THEN 'post_processing'
        ELSE 'distance'
    END AS stage,
    count(DISTINCT target) OVER (PARTITION BY platform) > 1 OR count(DISTINCT platform) OVER (PARTITION BY target) > 1 AS is_mto,
    id IN (FROM passed_over) AS has_closer
FROM matched;

CREATE MACRO distance_summary(distance) AS {
    mean_m: round(avg(distance::DECIMAL(12, 3)), 2),
    median_m: round(median(distance), 2),
    p95_m: round(list_sort(list(distance))[ceil(count(*) * 0.95)::BIGINT], 2),
    count: count(*)
};
