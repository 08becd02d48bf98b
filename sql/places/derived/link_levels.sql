CREATE OR REPLACE TABLE feature_keys AS
SELECT number, key, tile, lon, lat, extent
FROM (SELECT DISTINCT * FROM link_keys('osm_records'))
JOIN osm_records USING (number);

-- How many of a tile's features have a key, from 1 for a few to 3 for many. A rare key has no row. The steps are coarse
-- so that few edits to OSM change a score.
CREATE OR REPLACE TABLE osm_levels AS
SELECT tile, key, 1 + (count(*) > 8)::INTEGER + (count(*) > 32)::INTEGER AS level
FROM feature_keys
GROUP BY tile, key
HAVING count(*) > 2
ORDER BY tile;
