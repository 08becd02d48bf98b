SELECT
    count(DISTINCT unit) FILTER (element IN (SELECT element FROM route_stops)) AS osm_with_routes,
    percent(osm_with_routes, count(DISTINCT unit)) AS osm_with_routes_percent
FROM unit_members
