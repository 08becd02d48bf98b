SELECT
    source AS side,
    count(DISTINCT family.id) FILTER (
        family.id IN (SELECT unnest([atlas_line_family_id, osm_line_family_id]) FROM line_family_matches)
    ) AS routes_linked,
    count(DISTINCT family.id) AS route_ids_total,
    count(DISTINCT (family.id, direction_id)) FILTER (family.id IS NOT NULL) AS route_directions_total,
    count(itineraries.id) AS itineraries_total,
    route_ids_total - routes_linked AS routes_without_link,
    percent(routes_linked, route_ids_total) AS link_coverage_percent
FROM (VALUES ('atlas'), ('osm')) AS sides (source)
LEFT JOIN line_families AS family USING (source)
LEFT JOIN (SELECT id, line_family_id, direction_id FROM itineraries) AS itineraries ON line_family_id = family.id
GROUP BY source
ORDER BY source
