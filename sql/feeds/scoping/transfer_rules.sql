-- An empty leg group means this feed's groups that no rule names on that side.
WITH groups AS (
    SELECT DISTINCT leg_group_id AS id FROM {fare_leg_rules} WHERE id NOT NULL
), expanded AS (
    SELECT rules.* REPLACE (coalesce(from_leg_group_id, origins.id) AS from_leg_group_id, coalesce(to_leg_group_id, targets.id) AS to_leg_group_id),
        from_leg_group_id IS NULL OR to_leg_group_id IS NULL AS "#was_empty"
    FROM {fare_transfer_rules} AS rules
    LEFT JOIN (SELECT id FROM groups EXCEPT SELECT from_leg_group_id FROM {fare_transfer_rules}) AS origins ON from_leg_group_id IS NULL
    LEFT JOIN (SELECT id FROM groups EXCEPT SELECT to_leg_group_id FROM {fare_transfer_rules}) AS targets ON to_leg_group_id IS NULL
), counted AS (
    -- A count is required within one group, and forbidden between two.
    SELECT * REPLACE (
        CASE WHEN NOT "#was_empty" THEN transfer_count WHEN from_leg_group_id = to_leg_group_id THEN coalesce(transfer_count, '-1') END
            AS transfer_count
    )
    FROM expanded
    WHERE from_leg_group_id NOT NULL AND to_leg_group_id NOT NULL
)
SELECT * EXCLUDE ("#was_empty")
FROM counted
QUALIFY NOT "#was_empty" OR row_number() OVER (
    PARTITION BY from_leg_group_id, to_leg_group_id, fare_product_id, transfer_count, duration_limit ORDER BY "#row"
) = 1
ORDER BY "#row", from_leg_group_id, to_leg_group_id
