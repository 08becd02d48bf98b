CREATE MACRO without_digraphs(word) AS replace(replace(replace(word, 'ue', 'u'), 'oe', 'o'), 'ae', 'a');
CREATE MACRO telling_words(name) AS list_filter(name, lambda word: NOT is_generic(word));
CREATE MACRO letters(name) AS array_to_string(name, '');

-- Two records are compared only if they share one of these, which every pair that could score well does. None comes from
-- the address, which changes too often. A star marks the start of a word.
-- `source` has `number`, `names` as words, `phones` and `domains`.
CREATE MACRO link_keys(source) AS TABLE
WITH names AS MATERIALIZED (
    SELECT
        number,
        without_digraphs(letters(name)) AS whole,
        telling_words(name) AS telling,
        without_digraphs(letters(telling)) AS core
    FROM (SELECT number, unnest(names) AS name FROM query_table(source))
)
FROM (
    SELECT number, unnest([whole, nullif(core, whole), left(core, 4) || '*']) AS key FROM names
    UNION ALL
    SELECT number, unnest([word, left(word, 4) || '*'])
    FROM (SELECT number, without_digraphs(unnest(telling)) AS word FROM names WHERE len(telling) > 1)
    UNION ALL
    SELECT number, '+' || unnest(phones) FROM query_table(source)
    UNION ALL
    SELECT number, '@' || unnest(domains) FROM query_table(source)
)
WHERE key NOT IN ('', '*');

-- A tile is cut into 32 by 32 cells.
CREATE MACRO cell_x(lon) AS floor((lon + 180) * 128)::INTEGER;
CREATE MACRO cell_y(lat) AS floor((lat + 90) * 128)::INTEGER;
CREATE MACRO cell_at(x, y) AS (x & 31) * 32 + (y & 31);
