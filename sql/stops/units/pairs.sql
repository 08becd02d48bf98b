-- One pass of pairing, named by `group_kind`. `close_nodes` reaches 30 m, beyond which no second-nearest matters.
INSERT INTO grouped
WITH ungrouped AS (
    SELECT
        *,
        CASE WHEN getvariable('group_kind') = 'osm_pair_name' THEN tied_number ELSE number END AS anchor,
        coalesce(
            CASE WHEN getvariable('group_kind') = 'osm_pair_tram'
                THEN railway = 'tram_stop' AND NOT is_stop_position
                ELSE public_transport = 'platform'
            END, false
        ) AS is_left
    FROM nodes
    ANTI JOIN grouped USING (element)
), edges AS (
    SELECT left_id, right_id, distance, coalesce(a.anchor, b.anchor) AS number
    FROM close_nodes
    JOIN ungrouped AS a ON a.element = left_id AND a.is_left
    JOIN ungrouped AS b ON b.element = right_id
    WHERE CASE WHEN getvariable('group_kind') = 'osm_pair_name'
        THEN list_has_any(a.names, b.names)
            AND coalesce(a.anchor, b.anchor) = coalesce(b.anchor, a.anchor)
            AND (len(a.numbers) = 0 OR len(b.numbers) = 0 OR list_has_any(a.numbers, b.numbers))
        ELSE a.anchor = b.anchor
    END
), mutual AS (
    SELECT *, coalesce(least(lead(distance) OVER from_left, lead(distance) OVER from_right), 'infinity') AS second
    FROM edges
    WINDOW
        from_left AS (PARTITION BY left_id ORDER BY distance, right_id),
        from_right AS (PARTITION BY right_id ORDER BY distance, left_id)
    QUALIFY row_number() OVER from_left = 1 AND row_number() OVER from_right = 1
), fitting AS (
    SELECT
        *,
        distance <= 15 AS fits_equal,
        distance <= 12 AND second >= 1.5 * distance AS fits_counted,
        distance <= 12 AND second >= 2.0 * distance AS fits_strict
    FROM mutual
), node_counts AS (
    SELECT number, count(*) AS nodes, count(*) FILTER (is_left) AS lefts, count(*) FILTER (is_stop_position) AS rights
    FROM (
        SELECT anchor AS number, element FROM ungrouped
        UNION SELECT number, left_id FROM edges
        UNION SELECT number, right_id FROM edges
    )
    JOIN (SELECT element, is_left, is_stop_position FROM ungrouped) USING (element)
    GROUP BY number
), pair_counts AS (
    SELECT
        number,
        count(*) FILTER (fits_equal) AS equal_pairs,
        count(*) FILTER (fits_counted) AS counted_pairs
    FROM fitting
    GROUP BY number
), branches AS (
    SELECT
        number,
        lefts = rights AND lefts = coalesce(served, 0) AND lefts = equal_pairs AS is_equal,
        counted_pairs > 0 AND nodes - counted_pairs + coalesce(earlier_units, 0) = platform_count AS is_counted
    FROM pair_counts
    JOIN node_counts USING (number)
    JOIN stations USING (number)
    LEFT JOIN (
        SELECT number, count(DISTINCT platform) AS served
        FROM served_platforms JOIN platforms ON platform = left_id
        GROUP BY number
    ) USING (number)
    LEFT JOIN (SELECT number, count(DISTINCT unit) AS earlier_units FROM grouped GROUP BY number) USING (number)
)
SELECT
    unnest([left_id, right_id]), left_id, unnest(['pair_a', 'pair_b']),
    getvariable('group_kind') || CASE WHEN is_equal THEN '_equal_15m' ELSE '' END, number
FROM fitting
JOIN branches USING (number)
WHERE CASE WHEN is_equal THEN fits_equal WHEN is_counted THEN fits_counted ELSE fits_strict END;
