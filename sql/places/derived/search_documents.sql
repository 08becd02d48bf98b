CREATE OR REPLACE TABLE documents AS
WITH addresses AS (
    SELECT street, array_to_string(list(coalesce(short, regexp_replace(word, '(..)str(asse|aat)$', '\1str')) ORDER BY nth), ' ') AS address
    FROM (SELECT street, unnest(words_in(street)) AS word, generate_subscripts(words_in(street), 1) AS nth FROM (SELECT DISTINCT street FROM folded))
    LEFT JOIN short_forms USING (word)
    GROUP BY street
),
-- A profile lists the basic category, the primary one, its hierarchy from the root down to it again, and the
-- alternates. Before there was a taxonomy, it lists the primary category and the alternates.
lists AS (
    SELECT
        listed_categories,
        words_in(trim(regexp_replace(lower(listed_categories), '[^a-z0-9_]+', ' ', 'g'))) AS listed,
        coalesce(list_position(listed[3:], listed[2]) + 2, 1) AS last_own,
        list_concat(listed[:least(last_own, 2)], listed[4:last_own]) AS own
    FROM (SELECT DISTINCT listed_categories FROM folded)
),
categories AS (
    SELECT listed_categories, array_to_string(list_sort(list_distinct(list_concat(
        list_transform(own, lambda name: '@' || name),
        -- Without a hierarchy, only its name says that a pizza restaurant is a restaurant.
        list_transform(own, lambda name: '@' || nullif(regexp_extract(name, '_(restaurant|museum|school|church)$', 1), '')),
        list_transform(listed[last_own + 1:], lambda name: '~' || name)
    ))), ' ') AS category_keys
    FROM lists
)
SELECT
    id, lon, lat,
    '| ' || array_to_string(folded.names, ' | ') || ' |' AS names,
    -- An index entry has a limited size.
    regexp_replace(concat_ws(
        ' ', cell_key(2, lon, lat), cell_key(3, lon, lat),
        array_to_string(folded.names, ' '), brand, address, category_keys,
        array_to_string(list_transform(words_in(array_to_string(folded.names, ' ')), lambda word: '^' || left(word, 4)), ' '),
        array_to_string(list_transform(folded.names, lambda name: concat('=', length(replace(name, ' ', '')), right(replace(name, ' ', ''), 2))), ' '),
        cell_key(4, lon, lat), cell_key(5, lon, lat)
    ), ' +(?:[^ ]{61,} +)+|  +', ' ', 'g') AS words,
    search_key(id) AS key
FROM folded
LEFT JOIN addresses USING (street)
LEFT JOIN categories USING (listed_categories)
-- Neighbours share pages, in the table and in the index.
ORDER BY floor(lon * 10), floor(lat * 10), floor(lon * 50), lat;
