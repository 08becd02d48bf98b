SELECT platform, target, 'distance_matching_3b' AS match_type, score_weight(0, log_odds) AS weight
FROM scored
WHERE distance <= 50 AND NOT other_label
WINDOW nearest_first AS (PARTITION BY platform ORDER BY distance, target)
QUALIFY row_number() OVER nearest_first = 1 AND lead(distance) OVER nearest_first >= greatest(10, 4 * distance)
