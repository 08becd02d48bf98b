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
        WHEN match_type IN ('sloid_identifier', 'exact', 'name') THEN match_type
        WHEN starts_with(match_type, 'route_') THEN 'route'
        WHEN ends_with(match_type, '_propagation') THEN 'post_processing'
        ELSE 'distance'
    END AS stage,
    count(DISTINCT target) OVER (PARTITION BY platform) > 1 OR count(DISTINCT platform) OVER (PARTITION BY target) > 1 AS is_mto,
    distance > nearest_target AS has_closer
FROM matched;

CREATE MACRO distance_summary(distance) AS {
    mean_m: round(avg(distance::DECIMAL(12, 3)), 2),
    median_m: round(median(distance), 2),
    p95_m: round(list_sort(list(distance))[ceil(count(*) * 0.95)::BIGINT], 2),
    count: count(*)
};
