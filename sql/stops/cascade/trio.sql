SELECT platform, target, 'distance_matching_trio' AS match_type, link_weight(0, distance) AS weight
FROM free
WHERE same_number AND is_trio_side
