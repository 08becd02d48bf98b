SELECT
    CASE WHEN a % 6 = 0
        THEN concat('<way id="', osm_id, '"><center', position, '/>', tags, '</way>', chr(10))
        ELSE concat('<node id="', osm_id, '"', position, '>', tags, '</node>', chr(10))
    END
FROM (
    SELECT
        number + 1 AS osm_id,
        draw(number, 'osm') AS a,
        draw(number, 'place' || (draw(number, 'edit') % 50 < $edits)) AS b,
        concat(
            ' lat="', round(lat + (b % 61 - 30) * 1e-5, 7),
            '" lon="', round(greatest(-180, least(180, lon + (b // 61 % 61 - 30) * 1e-5)), 7), '"'
        ) AS position,
        array_to_string(list_transform(
            list_filter([
                ['name', CASE b % 7
                    WHEN 0 THEN regexp_replace(names."primary", '^\S+ ', '')
                    WHEN 1 THEN upper(strip_accents(names."primary"))
                    ELSE names."primary"
                END],
                CASE WHEN taxonomy.hierarchy[1] = 'shopping' THEN ['shop', basic_category] ELSE ['amenity', coalesce(basic_category, 'yes')] END,
                ['addr:street', CASE WHEN a % 5 < 2 THEN split_part(addresses[1].freeform, ' ', 1) END],
                ['addr:housenumber', CASE WHEN a % 5 < 2 THEN split_part(addresses[1].freeform, ' ', 2) END],
                ['addr:full', CASE WHEN a % 5 = 2 THEN concat(addresses[1].freeform, ', ', addresses[1].postcode, ' ', addresses[1].locality) END],
                ['phone', CASE WHEN a % 11 < 4 THEN '0' || phones[1][4:] END],
                ['website', CASE WHEN a % 13 < 5 THEN websites[1] END]
            ], lambda tag: tag[2] IS NOT NULL),
            lambda tag: concat('<tag k="', tag[1], '" v="', tag[2], '"/>')
        ), '') AS tags
    FROM places
)
WHERE b % 10 > 0
