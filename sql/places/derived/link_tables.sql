-- The places whose pairs stand, by their row in `linkable`; the features whose pairs do not; and the words that have become
-- rarer or commoner.
CREATE TABLE settled (place BIGINT, id VARCHAR, keeps_scores BOOLEAN);
CREATE TABLE edited (osm BIGINT);
CREATE TABLE reweighed (key VARCHAR);

-- The tiles of the places and those around them, which is as far as any feature reaches.
CREATE TABLE around AS
SELECT DISTINCT tile_at((x + east + 1440) % 1440, greatest(y + north, 0))::INTEGER AS tile
FROM (SELECT DISTINCT tile_x(lon) AS x, tile_y(lat) AS y FROM linkable), range(-1, 2) AS across (east), range(-1, 2) AS up (north);
