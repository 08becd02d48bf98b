CREATE OR REPLACE FUNCTION places.search_metres(lon1 float8, lat1 float8, lon2 float8, lat2 float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 12742000 * asin(0.999999999 * sqrt(
    sin(radians(lat1 - lat2) / 2) ^ 2 + cos(radians(lat1)) * cos(radians(lat2)) * sin(radians(lon1 - lon2) / 2) ^ 2
));

-- The keys of the nine cells around a point.
CREATE OR REPLACE FUNCTION places.search_ring(level integer, lon float8, lat float8) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    size CONSTANT float8 := (@cell_sizes)[level];
    around CONSTANT integer := round(360 / size);
BEGIN
    RETURN ARRAY(
        SELECT format('#%s:%s:%s', level, (floor((lon + 180) / size)::integer + x + around) % around, floor((lat + 90) / size) + y)
        FROM generate_series(-1, 1) AS x, generate_series(-1, 1) AS y
    );
END
$$;

-- The quarter degree that the numbers of an address are filed under.
CREATE OR REPLACE FUNCTION places.search_tile(lon float8, lat float8) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (floor((lon + 180) * 4)::integer + 1440) % 1440 * 1000 + floor((lat + 90) * 4)::integer;

-- Those within so many degrees, the nearest first. Null without a point.
CREATE OR REPLACE FUNCTION places.search_tiles(lon float8, lat float8, degrees float8) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    reach CONSTANT integer := ceil(degrees * 4);
BEGIN
    RETURN ARRAY(
        SELECT places.search_tile(lon + x / 4.0::float8, lat + y / 4.0::float8)
        FROM generate_series(-reach, reach) AS x, generate_series(-reach, reach) AS y ORDER BY x * x + y * y
    );
END
$$;
