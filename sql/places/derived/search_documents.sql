CREATE OR REPLACE TABLE documents AS
SELECT
    id, lon, lat,
    '| ' || array_to_string(names, ' | ') || ' |' AS names,
    -- The address is searched in parts, and "Bahnhofstr." finds "Bahnhofstrasse" as a prefix.
    list_distinct(words(trim(regexp_replace(
        concat_ws(' ', array_to_string(folded.names, ' '), brand, street, postcode, locality), '  +|\S{61,}', ' ', 'g'
    )))) AS own_words,
    list_transform(getvariable('cell_sizes'), lambda size, level: concat(
        '#', level, ':', floor((lon + 180) / size)::BIGINT % round(360 / size)::BIGINT, ':', floor((lat + 90) / size)::BIGINT
    )) AS cells
FROM folded;

CREATE OR REPLACE VIEW fresh_rows AS
SELECT id, lon, lat, names, ' ' || array_to_string(list_concat(list_sort(own_words), cells), ' ') AS words
FROM documents;
