SELECT
    platform, target,
    CASE WHEN has_name AND (same_label OR count(*) FILTER (has_name) OVER (PARTITION BY platform) = 1) THEN 'name' END
        AS match_type,
    link_weight(CASE WHEN has_name AND same_label THEN 4 WHEN has_name THEN greatest(tier, 1) ELSE tier END, distance)
        AS weight
FROM unclaimed
QUALIFY match_type IS NOT NULL OR is_rival(tier, distance, unnumbered, other_label)
