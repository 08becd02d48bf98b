-- Where a number has one free unit for several platforms, the others' nodes often just lack a uic_ref.
WITH crowded AS (
    SELECT number FROM free WHERE same_number GROUP BY number HAVING min(target) = max(target) AND count(*) > 1
)
SELECT platform, target, same_number, link_weight(tier, distance) AS weight
FROM free
WHERE is_rival(tier, distance, unnumbered, other_label) OR (same_number AND number IN (FROM crowded))
