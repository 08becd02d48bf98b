-- Without rule_priority an empty network means those that no rule names, and with it all.
WITH networks AS (
    SELECT id FROM {defined_networks}
    WHERE getvariable('has_priorities') OR id NOT IN (SELECT network_id FROM {fare_leg_rules} WHERE network_id NOT NULL)
), expanded AS (
    SELECT rules.* REPLACE (coalesce(network_id, id) AS network_id), network_id IS NULL AS "#was_empty"
    FROM {fare_leg_rules} AS rules
    LEFT JOIN networks ON network_id IS NULL
)
SELECT * EXCLUDE ("#was_empty")
FROM expanded
QUALIFY rank() OVER (
    PARTITION BY network_id, from_area_id, to_area_id, from_timeframe_group_id, to_timeframe_group_id, fare_product_id
    ORDER BY coalesce(try_cast(rule_priority AS INTEGER), 0) DESC, "#was_empty"
) = 1
ORDER BY "#row", network_id
