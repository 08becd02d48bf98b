-- Each key of a feature, filed wherever a place could be within its reach: under a tile, or under a cell too if the
-- tile has many.
CREATE TABLE osm_keys AS
WITH reaching AS (
    SELECT
        number, key, lon, lat,
        extent + CASE WHEN ends_with(key, '*') THEN 150 ELSE [1000, 500, 300, 200][coalesce(level, 0) + 1] END AS reach,
        CASE WHEN level = 3 THEN 1 ELSE 32 END AS step,
        reach / 111000 AS tall,
        -- Up to 86 degrees of latitude this is far enough, and it never passes the next tile.
        tall / greatest(cos(radians(abs(lat) + tall)), 0.07) AS wide
    FROM feature_keys
    LEFT JOIN osm_levels USING (tile, key)
), across AS (
    SELECT *, unnest(generate_series(cell_x(lon - wide + 360) // step, cell_x(lon + wide + 360) // step)) * step % 46080 AS x
    FROM reaching
), filed AS (
    SELECT *, unnest(generate_series(greatest(cell_y(lat - tall), 0) // step, cell_y(lat + tall) // step)) * step AS y
    FROM across
), numbered AS MATERIALIZED (
    SELECT
        tile::INTEGER AS tile,
        CASE WHEN step = 1 THEN cell_at(x, y)::INTEGER END AS cell,
        key, number, lon, lat, reach
    FROM (SELECT *, x >> 5 AS tile_x, y >> 5 AS tile_y, tile_at(tile_x, tile_y) AS tile FROM filed)
)
FROM numbered
-- What a crowd shares tells none of them apart, and would pair each with all.
ANTI JOIN (
    SELECT tile, cell, key FROM numbered WHERE cell IS NOT NULL GROUP BY ALL HAVING count(*) > 64
) USING (tile, cell, key)
ORDER BY tile;
