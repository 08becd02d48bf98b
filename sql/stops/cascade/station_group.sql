-- The three keys are solved together, so a node that lacks one of them still gets its own platform.
SELECT
    platform, target,
    getvariable('match_type') || CASE tier WHEN 3 THEN '_uic_ref' WHEN 2 THEN '_uic_name' WHEN 1 THEN '_name' END
        AS match_type,
    score_weight(tier, log_odds) AS weight
FROM scored
WHERE (tier > 0 AND distance <= getvariable('metres'))
    OR (getvariable('metres') <= 50 AND is_rival(tier, distance, unnumbered, other_label))
