SELECT
    (
        SELECT {
            total: count(*),
            no_osm_within_50m: count(*) FILTER (nearest > 50),
            has_nearby_osm: count(*) FILTER (nearest <= 50)
        }
        FROM entries
        WHERE stop_type = 'atlas_unmatched'
    ) AS atlas,
    {
        total: count(*),
        no_atlas_within_50m: count(*) FILTER (nearest > 50),
        has_nearby_atlas: count(*) FILTER (nearest <= 50),
        matrix: {
            uic_only: count(*) FILTER (uic AND NOT label AND NOT routes),
            local_ref_only: count(*) FILTER (NOT uic AND label AND NOT routes),
            routes_only: count(*) FILTER (NOT uic AND NOT label AND routes),
            uic_and_local: count(*) FILTER (uic AND label AND NOT routes),
            uic_and_routes: count(*) FILTER (uic AND NOT label AND routes),
            local_and_routes: count(*) FILTER (NOT uic AND label AND routes),
            all_three: count(*) FILTER (uic AND label AND routes),
            "none": count(*) FILTER (NOT uic AND NOT label AND NOT routes)
        }
    } AS osm
FROM (
    SELECT nearest, uic_ref IS NOT NULL AS uic, local_ref IS NOT NULL AS label, element IN (SELECT element FROM route_stops) AS routes
    FROM entries
    JOIN elements USING (element)
    WHERE stop_type = 'osm_unmatched'
)
