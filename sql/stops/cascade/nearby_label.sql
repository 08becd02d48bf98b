SELECT platform, target, 'distance_matching_2' AS match_type, link_weight(0, distance) AS weight
FROM free
WHERE same_label AND distance <= 50
