INSERT INTO grouped
WITH trios AS (
    SELECT number, min(element) FILTER (is_stop_position) AS middle, min(element) FILTER (NOT is_stop_position) AS unit
    FROM nodes
    JOIN stations USING (number)
    WHERE platform_count = 2
    GROUP BY number
    HAVING count(*) = 3 AND count(*) FILTER (is_stop_position) = 1
)
SELECT
    member.element, unit, CASE WHEN member.element = middle THEN 'trio_middle' ELSE 'trio_side' END, 'osm_trio',
    trios.number
FROM trios
JOIN nodes AS member USING (number)
JOIN nodes AS centre ON centre.element = middle
QUALIFY max(metres(member.lat, member.lon, centre.lat, centre.lon)) OVER (PARTITION BY unit) <= 15;
