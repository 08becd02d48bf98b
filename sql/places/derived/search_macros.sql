CREATE MACRO words_in(text) AS coalesce(string_split(nullif(text, ''), ' '), []);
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
    id, new.lon, new.lat, new.names, new.brand, new.categories, new.street, new.postcode, new.locality,
    old.street AS old_street, old.postcode AS old_postcode, old.locality AS old_locality,
    new.id IS NOT NULL AS is_fresh, old.id IS NOT NULL AS is_held,
    is_fresh AND is_held
        AND snapped(new.lon, 180) = snapped(old.lon, 180) AND snapped(new.lat, 90) = snapped(old.lat, 90)
        AND new.names IS NOT DISTINCT FROM old.names AND new.brand IS NOT DISTINCT FROM old.brand
        AND new.categories IS NOT DISTINCT FROM old.categories AS is_only_readdressed
FROM fresh AS new FULL JOIN held AS old USING (id)
WHERE NOT is_only_readdressed OR new.locality IS DISTINCT FROM old.locality
    OR differs_beyond_numbers(new.street, old.street) OR differs_beyond_numbers(new.postcode, old.postcode);

-- Each of those twice, with the new address and with the old one.
CREATE MACRO search_both_addresses(suspects) AS TABLE
FROM query_table(suspects) WHERE is_only_readdressed
UNION ALL
SELECT * REPLACE (old_street AS street, old_postcode AS postcode, old_locality AS locality)
FROM query_table(suspects) WHERE is_only_readdressed;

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
