SELECT platform, target, 'distance_matching_2' AS match_type, score_weight(0, log_odds) AS weight
FROM scored
WHERE same_label AND distance <= 50
