CREATE MACRO tag_list(value) AS list_filter(list_transform(string_split(value, ';'), lambda part: trim(part)), lambda part: part <> '');
CREATE MACRO tags_of(tags, keys) AS flatten(list_transform(keys, lambda key: coalesce(tag_list(tags[key]), [])));

CREATE TABLE osm_profiles AS
SELECT
    -- One integer for the three kinds of element.
    id * 4 + strpos('nwr', kind) AS number,
    tile_of(lon, lat) AS tile,
    lon, lat,
    least(coalesce(extent, 0), getvariable('most_extent')) AS extent,
    tags_of(
        tags,
        list_concat(
            ['name', 'official_name', 'alt_name', 'short_name', 'int_name', 'loc_name', 'name:en'],
            list_sort(list_filter(map_keys(tags), lambda key: regexp_full_match(key, 'name:[a-z]{2,3}([-_][A-Za-z]+)?')))
        )
    ) AS names,
    -- A whole address starts with the street and its number. What follows a comma after those is the town.
    coalesce(
        nullif(concat_ws(' ', coalesce(tags['addr:street'], tags['addr:place']), tags['addr:housenumber']), ''),
        nullif(regexp_replace(regexp_extract(tags['addr:full'], '^(?:\d+\w?,)?[^,]*(?:,\s*\d{1,3}\w?\b)?'), '\b\d{4,6} \D+$', ''), '')
    ) AS street,
    coalesce(tags['addr:city'], tags['addr:full']) AS locality,
    tags_of(tags, ['phone', 'contact:phone', 'contact:mobile']) AS phones,
    tags_of(tags, ['website', 'contact:website', 'url']) AS websites,
    tags['brand'] AS brand,
    tags['brand:wikidata'] AS wikidata,
    array_to_string(
        list_concat(
            list_filter(tags_of(tags, getvariable('keys')), lambda value: value <> 'yes'),
            list_filter(['shop', 'healthcare'], lambda key: tags[key] IS NOT NULL),
            tags_of(tags, ['cuisine'])
        ), ' '
    ) AS categories
FROM osm_elements
WHERE lat IS NOT NULL AND list_has_any(map_keys(tags), getvariable('keys')) AND (len(names) > 0 OR brand IS NOT NULL)
ORDER BY tile, number;
