-- Linked only where the score is the single best for both ends.
INSERT INTO links
WITH scored AS (
    SELECT
        platform, target,
        len(CASE getvariable('match_type')
            WHEN 'route_gtfs_tokens' THEN list_intersect(official.tokens, mapped.tokens)
            ELSE list_intersect(official.directions, mapped.directions)
        END) AS score
    FROM unclaimed
    JOIN platform_evidence AS official ON representative = platform
    JOIN target_evidence AS mapped USING (target)
    WHERE distance <= 50
)
SELECT platform, target, getvariable('match_type')
FROM scored
WHERE score > 0
-- The default frame runs from the best score down to this one's ties.
QUALIFY count(*) OVER (PARTITION BY platform ORDER BY score DESC) = 1
    AND count(*) OVER (PARTITION BY target ORDER BY score DESC) = 1;
