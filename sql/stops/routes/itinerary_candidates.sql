CREATE TABLE line_family_matches AS
SELECT
    row_number() OVER (ORDER BY atlas_id) AS id,
    atlas_id AS atlas_line_family_id,
    osm_id AS osm_line_family_id,
    method AS match_method,
    method AS match_reason,
    score AS match_score
FROM family_links;

-- Each itinerary as text with one character per station, which lets a string library find common subsequences.
CREATE TABLE itinerary_candidates AS
WITH letters AS (
    -- From U+E000 on, past the surrogates.
    SELECT station, chr((57343 + row_number() OVER ())::INTEGER) AS letter FROM (SELECT DISTINCT station FROM called_stations)
), spelt AS (
    SELECT id, line_family_id, direction_id, canonical_stop_count AS length, text
    FROM itineraries
    JOIN (
        SELECT itinerary_id AS id, string_agg(letter, '' ORDER BY stop_sequence) AS text
        FROM called_stations
        JOIN letters USING (station)
        GROUP BY itinerary_id
    ) USING (id)
)
SELECT
    a.id AS atlas_id,
    b.id AS osm_id,
    link.id AS family_match,
    a.direction_id = b.direction_id AS same_direction,
    greatest(a.length, b.length) AS longer,
    a.text AS atlas_text,
    b.text AS osm_text
FROM line_family_matches AS link
JOIN spelt AS a ON a.line_family_id = atlas_line_family_id
JOIN spelt AS b ON b.line_family_id = osm_line_family_id
WHERE same_direction IS NOT false AND 5 * least(a.length, b.length) >= 4 * longer;
