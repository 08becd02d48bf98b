SELECT
    platform, target,
    CASE WHEN count(*) OVER (PARTITION BY platform) = 1 THEN getvariable('match_type') END AS match_type,
    link_weight(0, distance) AS weight
FROM free
WHERE distance <= 50 AND NOT other_label
