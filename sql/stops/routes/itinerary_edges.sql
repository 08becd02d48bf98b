-- Most matched calls first, then the better score, then a known direction.
SELECT
    atlas_id, osm_id, family_match, same_direction,
    round(common / longer, 4) AS score,
    (common::BIGINT * 1000000 + round(score * 10000) * 10 + (same_direction IS NOT NULL)::INTEGER)::BIGINT AS weight
FROM scored_itineraries
WHERE 5 * common >= 4 * longer
