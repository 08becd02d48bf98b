SELECT
    platform, target,
    CASE WHEN count(*) OVER (PARTITION BY platform) = 1 THEN getvariable('match_type') END AS match_type,
    score_weight(0, log_odds) AS weight
FROM scored
WHERE distance <= 50 AND NOT other_label
