CREATE VIEW itinerary_matches AS
SELECT
    row_number() OVER (ORDER BY atlas_id) AS id,
    family_match AS line_family_match_id,
    atlas_id AS atlas_itinerary_id,
    osm_id AS osm_itinerary_id,
    CASE WHEN same_direction THEN 1.0::DOUBLE END AS direction_score,
    score AS stop_score,
    NULL::DOUBLE AS geometry_score,
    score AS overall_score,
    'ordered_stop_match' AS match_reason
FROM itinerary_links;
