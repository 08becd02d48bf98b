-- The fixed grid that derived work is cut along: quarter degrees, numbered so that neighbours stay close.
CREATE MACRO every_other_bit(n) AS (n & 1) + (n & 2) * 2 + (n & 4) * 4 + (n & 8) * 8 + (n & 16) * 16 + (n & 32) * 32
    + (n & 64) * 64 + (n & 128) * 128 + (n & 256) * 256 + (n & 512) * 512 + (n & 1024) * 1024;
CREATE MACRO tile_at(x, y) AS every_other_bit(x) + every_other_bit(y) * 2;
CREATE MACRO tile_x(lon) AS (floor((lon + 180) * 4)::INTEGER + 1440) % 1440;
CREATE MACRO tile_y(lat) AS floor((lat + 90) * 4)::INTEGER;
CREATE MACRO tile_of(lon, lat) AS tile_at(tile_x(lon), tile_y(lat));

CREATE MACRO clean(text) AS nullif(storable_text(left(text, 300)), '');

-- Casting picks fields by name, which evens out the schemas of different releases.
CREATE MACRO name_parts(names) AS
    try_cast(names AS STRUCT("primary" VARCHAR, common MAP(VARCHAR, VARCHAR), rules STRUCT(value VARCHAR)[]));
CREATE MACRO name_list(parts) AS list_filter(
    list_transform(
        list_concat([parts."primary"], map_values(parts.common), list_transform(parts.rules, lambda rule: rule.value)),
        lambda name: clean(name)
    ),
    lambda name: name IS NOT NULL
);

-- What links and search depend on.
CREATE MACRO place_profiles(source) AS TABLE
SELECT
    id,
    tile_of(lon, lat) AS tile,
    lon, lat,
    confidence::DOUBLE AS confidence,
    name_list(name_parts(names)) AS names,
    clean(address.freeform) AS street,
    clean(address.postcode) AS postcode,
    clean(address.locality) AS locality,
    try_cast(phones AS VARCHAR[]) AS phones,
    try_cast(websites AS VARCHAR[]) AS websites,
    clean(brand_parts.names."primary") AS brand,
    brand_parts.wikidata,
    clean(coalesce(basic_category::VARCHAR, older."primary")) AS category,
    concat_ws(' ', category, newer."primary", array_to_string(newer.hierarchy, ' '), array_to_string(older.alternate, ' '))
        AS categories
FROM (
    SELECT
        *,
        try_cast(addresses AS STRUCT(freeform VARCHAR, locality VARCHAR, postcode VARCHAR)[])[1] AS address,
        try_cast(brand AS STRUCT(wikidata VARCHAR, names STRUCT("primary" VARCHAR))) AS brand_parts,
        try_cast(taxonomy AS STRUCT("primary" VARCHAR, hierarchy VARCHAR[])) AS newer,
        try_cast(categories AS STRUCT("primary" VARCHAR, alternate VARCHAR[])) AS older
    FROM query_table(source)
);
