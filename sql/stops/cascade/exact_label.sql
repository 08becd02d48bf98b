SELECT platform, target, 'exact' AS match_type, link_weight(0, distance) AS weight
FROM free
WHERE same_number AND same_label
