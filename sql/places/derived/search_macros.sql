CREATE MACRO search_key(id) AS (md5_number_lower(id) % 2147483648)::INTEGER;
CREATE MACRO snapped(degrees, edge) AS (least(floor(degrees * 512), edge * 512 - 1) + 0.5) / 512;
-- "12", "12a" and "12-14", but not "3rd".
CREATE MACRO without_numbers(text) AS regexp_replace(text, '\b(?:\d+[a-zA-Z]?(?:[ -/:-@]+|$))+', '', 'g');
CREATE MACRO differs_beyond_numbers(a, b) AS
    CASE WHEN a IS NOT DISTINCT FROM b THEN false ELSE without_numbers(a) IS DISTINCT FROM without_numbers(b) END;

CREATE MACRO cell_key(level, lon, lat) AS concat(
    '#', level, ':',
    floor((lon + 180) / getvariable('cell_sizes')[level])::INTEGER, ':', floor((lat + 90) / getvariable('cell_sizes')[level])::INTEGER
);

-- The places whose document may differ, which depends on nothing that is not compared here. One that is only
-- readdressed may well keep it.
CREATE MACRO search_suspects() AS TABLE
SELECT
    id, old.id IS NOT NULL AS is_held,
    new.id IS NULL OR old.id IS NULL
        OR snapped(new.lon, 180) <> snapped(old.lon, 180) OR snapped(new.lat, 90) <> snapped(old.lat, 90)
        OR new.names IS DISTINCT FROM old.names OR new.brand IS DISTINCT FROM old.brand
        OR new.categories IS DISTINCT FROM old.categories AS is_changed
FROM fresh AS new FULL JOIN held AS old USING (id)
WHERE is_changed OR new.locality IS DISTINCT FROM old.locality
    OR differs_beyond_numbers(new.street, old.street) OR differs_beyond_numbers(new.postcode, old.postcode);

CREATE MACRO search_inputs(source) AS TABLE
SELECT
    id, snapped(lon, 180) AS lon, snapped(lat, 90) AS lat, names, brand, categories AS listed_categories,
    concat_ws(' ', without_numbers(street), without_numbers(postcode), locality) AS street
FROM query_table(source);

CREATE MACRO search_numbers() AS TABLE
SELECT tile, number, list(key) AS keys
FROM (
    SELECT
        floor((snapped(lon, 180) + 180) * 4)::INTEGER * 1000 + floor((snapped(lat, 90) + 90) * 4)::INTEGER AS tile,
        search_key(id) AS key,
        unnest(regexp_extract_all(concat(street, ' ', postcode), '\d{1,12}')) AS number
    FROM fresh
)
GROUP BY ALL;
