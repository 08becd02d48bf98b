-- One for the whole feed becomes one for each of its agencies, or for its routes where an agency is another feed's too.
WITH by_agency AS (
    SELECT given.* REPLACE (coalesce(given.agency_id, agency.agency_id) AS agency_id)
    FROM {attributions} AS given
    LEFT JOIN {agency} AS agency ON coalesce(given.agency_id, route_id, trip_id) IS NULL
)
SELECT given.* REPLACE (
    CASE WHEN routes.route_id IS NULL THEN given.agency_id END AS agency_id,
    coalesce(routes.route_id, given.route_id) AS route_id,
    CASE WHEN row_number() OVER (PARTITION BY given."#row" ORDER BY given.agency_id, routes.route_id) = 1 THEN attribution_id END
        AS attribution_id
)
FROM by_agency AS given
LEFT JOIN (FROM {routes} WHERE agency_id IN ({shared_agencies})) AS routes ON routes.agency_id = given.agency_id
ORDER BY given."#row", given.agency_id, routes.route_id
