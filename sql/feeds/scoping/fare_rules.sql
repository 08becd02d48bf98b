-- A fare that names no route holds for its agency. Where that is another feed's too, or is missing, it gets its routes.
WITH own_routes AS (
    SELECT fare_id, routes.route_id AS "#route"
    FROM {fare_attributes} AS fares
    JOIN {routes} AS routes ON coalesce(fares.agency_id = routes.agency_id, true)
    WHERE fares.agency_id IS NULL OR fares.agency_id IN ({shared_agencies})
), rules AS (
    FROM {fare_rules}
    UNION ALL BY NAME
    SELECT DISTINCT fare_id FROM own_routes ANTI JOIN {fare_rules} USING (fare_id)
)
SELECT rules.* REPLACE (coalesce(route_id, "#route") AS route_id)
FROM rules
LEFT JOIN own_routes ON own_routes.fare_id = rules.fare_id AND route_id IS NULL
QUALIFY rank() OVER (
    PARTITION BY rules.fare_id, coalesce(route_id, "#route"), origin_id, destination_id, contains_id ORDER BY route_id IS NULL
) = 1
ORDER BY "#row", rules.fare_id, "#route"
