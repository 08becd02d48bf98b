-- A number with one free unit, or with one platform: everything links to it.
CREATE TABLE sole_candidates AS
SELECT
    platform, target,
    min(platform) OVER same < max(platform) OVER same
        AND platform IN (SELECT platform FROM own_nodes WHERE NOT same_number) AS has_own_node
FROM free
JOIN stations USING (number)
WHERE same_number
WINDOW same AS (PARTITION BY number)
QUALIFY min(target) OVER same = max(target) OVER same OR platform_count = 1;

INSERT INTO links SELECT platform, target, 'exact' FROM sole_candidates WHERE NOT has_own_node;
