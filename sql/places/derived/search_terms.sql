-- The keys of the categories that a phrase names, by the vocabulary or by their own name, in the singular or plural.
CREATE OR REPLACE FUNCTION places.search_categories(phrase text)
RETURNS TABLE (key text, places integer) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
#variable_conflict use_column
DECLARE
    listed CONSTANT jsonb := places.search_vocabulary() -> 'categories';
    forms text[] := ARRAY[phrase];
BEGIN
    IF NOT listed ? phrase AND phrase ~ '....[sn]$|...s$' THEN
        forms := forms || ARRAY[left(phrase, -1), regexp_replace(regexp_replace(phrase, 'ies$', 'y'), 'e[sn]$', '')];
    END IF;
    RETURN QUERY
    SELECT word COLLATE "default", places
    FROM (
        SELECT places.search_entries(listed -> form) FROM unnest(forms) AS form
        UNION
        SELECT replace(name, ' ', '_')
        FROM unnest(forms) AS form, regexp_replace(form, ' (store|shop|food)$', '') AS goods,
            unnest(ARRAY[form, goods || ' store', goods || ' shop', goods || ' restaurant']) AS name
    ) AS named (category), unnest('{@,~}'::text[]) AS mark,
        LATERAL (SELECT * FROM places.search_words WHERE word = mark || category LIMIT 1) AS known;
END
$$;

-- For each token of a query: whether a place may lack it, the number in an address that it may be, its patterns by
-- fit, and its index keys with how many places have one. `members` is set if the whole query names a category.
CREATE OR REPLACE FUNCTION places.search_terms(tokens text[]) RETURNS jsonb LANGUAGE plpgsql STABLE PARALLEL SAFE
-- The planner expects thousands of rows of each function, and would allocate hash tables to match.
SET enable_hashagg = off SET enable_hashjoin = off AS $$
DECLARE
    vocabulary CONSTANT jsonb := places.search_vocabulary();
    size CONSTANT integer := cardinality(tokens);
    required integer[] := ARRAY(
        SELECT generate_series(1, size)
        EXCEPT
        SELECT generate_series(first, last)
        FROM generate_series(1, size) AS first, generate_series(first, least(first + 3, size)) AS last
        WHERE vocabulary -> 'fillers' ? array_to_string(tokens[first:last], ' ')
        ORDER BY 1
    );
BEGIN
    IF required = '{}' THEN
        required := ARRAY(SELECT generate_series(1, size));
    END IF;
    RETURN (
        WITH spans AS (
            SELECT first, last, array_to_string(tokens[first:last], ' ') AS phrase
            FROM generate_series(1, size) AS first, generate_series(first, least(first + 2, size)) AS last
        ),
        as_words AS (
            SELECT first, last, reading.*
            FROM spans, places.search_readings(replace(phrase, ' ', ''), first < last) AS reading
            WHERE phrase !~ '[0-9] [0-9]' AND required && ARRAY[first, last, (first + last) / 2]
            UNION ALL
            SELECT nth, nth, 'whole', '% ' || form || ' %', NULL, NULL
            FROM generate_series(1, size) AS nth,
                LATERAL (SELECT tokens[nth] UNION SELECT places.search_entries(vocabulary -> 'synonyms' -> tokens[nth])) AS forms (form)
            WHERE nth <> ALL (required)
        ),
        phrases AS (
            TABLE spans
            UNION ALL
            SELECT first, last, key FROM as_words AS typo
            WHERE fit = 'misspelt' AND vocabulary -> 'categories' ? key
                AND NOT EXISTS (SELECT FROM as_words WHERE (first, fit) = (typo.first, 'whole'))
        ),
        readings AS (
            TABLE as_words
            UNION ALL
            SELECT first, last, CASE left(key, 1) WHEN '@' THEN 'category' ELSE 'alternate' END, '% ' || key || ' %', key, places
            FROM phrases, places.search_categories(phrase)
            WHERE required && ARRAY[first, last]
        )
        SELECT jsonb_agg(term ORDER BY nth)
        FROM generate_series(1, size) AS nth, LATERAL (
            SELECT
                tokens[nth] AS token,
                nth = ANY (required) AS is_required,
                coalesce(substring(tokens[nth] FROM '^([0-9]+)[a-z]?$'), vocabulary -> 'ordinals' ->> tokens[nth]) AS number,
                coalesce(array_agg(DISTINCT pattern) FILTER (WHERE fit = 'whole'), '{}') AS whole,
                coalesce(array_agg(DISTINCT pattern) FILTER (WHERE fit = 'partly'), '{}') AS partly,
                coalesce(array_agg(DISTINCT pattern) FILTER (WHERE fit = 'misspelt'), '{}') AS misspelt,
                coalesce(array_agg(DISTINCT pattern) FILTER (WHERE fit = 'category'), '{}') AS category,
                coalesce(array_agg(DISTINCT pattern) FILTER (WHERE fit = 'alternate'), '{}') AS alternate,
                array_agg(DISTINCT pattern) FILTER (
                    WHERE fit = 'category' AND first <= required[1] AND last >= required[cardinality(required)]
                ) AS members,
                coalesce(array_agg(key) FILTER (WHERE is_new_key AND fit <> 'misspelt'), '{}') AS keys,
                coalesce(sum(places) FILTER (WHERE is_new_key AND fit <> 'misspelt'), 0) AS places,
                coalesce(array_agg(key) FILTER (WHERE is_new_key AND fit = 'misspelt'), '{}') AS typo_keys,
                coalesce(sum(places) FILTER (WHERE is_new_key AND fit = 'misspelt'), 0) AS typo_places
            FROM (
                SELECT *, key IS NOT NULL AND row_number() OVER (PARTITION BY key COLLATE "C" ORDER BY fit = 'misspelt') = 1 AS is_new_key
                FROM readings WHERE nth BETWEEN first AND last
            ) AS own
        ) AS term
    );
END
$$;
