-- 1 if two lists share something, -1 if both have something and share nothing, and 0 if either is empty.
CREATE MACRO agreement(a, b) AS CASE WHEN len(a) = 0 OR len(b) = 0 THEN 0 WHEN list_has_any(a, b) THEN 1 ELSE -1 END;
CREATE MACRO points(agreement, if_same, if_different) AS
    CASE WHEN agreement > 0 THEN if_same WHEN agreement < 0 THEN if_different ELSE 0 END;

CREATE MACRO without_digraphs(word) AS replace(replace(replace(word, 'ue', 'u'), 'oe', 'o'), 'ae', 'a');
CREATE MACRO is_alike(a, b) AS jaro_winkler_similarity(a, b) >= 0.92 OR without_digraphs(a) = without_digraphs(b);

-- A word is also found with a small typo, cut short, or written together with its neighbour.
CREATE MACRO has_word(word, others, joined) AS
    list_contains(others, word)
    OR (
        length(word) >= 3 AND word[1] NOT BETWEEN '0' AND '9' AND (
            contains(joined, word)
            OR list_bool_or(list_transform(others, lambda other: is_alike(word, other)))
        )
    );

-- A branch's name often adds its street or town.
CREATE MACRO telling(words, surroundings) AS
    len(list_filter(words, lambda word: kind_of(word) IS NULL AND NOT list_contains(surroundings, word)));

-- Points are log odds. Each pair gets those of its two most alike names.
CREATE MACRO name_points(pairs) AS TABLE
WITH names AS (
    SELECT pair, surroundings, ours, unnest(their_names) AS theirs
    FROM (
        SELECT pair, unnest(a.names) AS ours, b.names AS their_names, list_concat(a.surroundings, b.surroundings) AS surroundings
        FROM query_table(pairs)
    )
), spelt AS (
    SELECT *, array_to_string(ours, '') AS our_letters, array_to_string(theirs, '') AS their_letters
    FROM names
    WHERE len(ours) > 0 AND len(theirs) > 0
), compared AS (
    SELECT
        *,
        list_filter(ours, lambda word: NOT has_word(word, theirs, their_letters)) AS only_ours,
        list_filter(theirs, lambda word: NOT has_word(word, ours, our_letters)) AS only_theirs
    FROM spelt
    WHERE our_letters <> their_letters
), counted AS (
    SELECT
        *,
        telling(only_ours, surroundings) AS our_extra,
        telling(only_theirs, surroundings) AS their_extra,
        telling(ours, only_ours) AS shared
    FROM compared
), scored AS (
    SELECT pair, 3.8 AS points FROM spelt WHERE our_letters = their_letters
    UNION ALL
    SELECT
        pair,
        1.3 * greatest(1 - len(only_ours) / len(ours), 1 - len(only_theirs) / len(theirs))
        + CASE
            WHEN shared = 0 THEN -2
            WHEN our_extra + their_extra = 0 THEN 0.9
            WHEN least(our_extra, their_extra) > 0 THEN -1.5
            ELSE 0
        END
        - 0.3 * least(our_extra + their_extra, 4)
        + 0.6 * (starts_with(our_letters, their_letters) OR starts_with(their_letters, our_letters))::INTEGER
        - 3.5 * (
            distinct_of(list_transform(only_ours, lambda word: annex_of(word)))
            <> distinct_of(list_transform(only_theirs, lambda word: annex_of(word)))
        )::INTEGER
        + points(agreement(regexp_extract_all(our_letters, '\d+'), regexp_extract_all(their_letters, '\d+')), 0, -3)
        + points(
            agreement(
                distinct_of(list_transform(ours, lambda word: kind_of(word))),
                distinct_of(list_transform(theirs, lambda word: kind_of(word)))
            ), 0, -1.5
        )
    FROM counted
)
SELECT pair, max(points) AS points FROM scored GROUP BY pair;

-- `pairs` has `pair`, `distance` in metres or null, and two records as `a` and `b`. The score is between 0 and 1.
CREATE MACRO link_scores(pairs) AS TABLE
SELECT pair, round(1 / (1 + exp(-(
    -1.2
    + coalesce(points, -2)
    + coalesce(0.8 - distance / 75, 0)
    + points(agreement(a.numbers, b.numbers), 0.5, -1.2)
    -- Parks and landmarks have no number, and few namesakes nearby.
    + CASE WHEN a.numbers = b.numbers THEN 0.9 ELSE 0 END
    + points(agreement(a.street, b.street), 0.6, -0.4)
    -- A chain's name says little about which branch it is.
    + CASE
        WHEN coalesce(a.brand, b.brand) IS NULL THEN 0
        ELSE points(least(agreement(a.numbers, b.numbers), agreement(a.street, b.street)), 0, -0.9)
    END
    + points(agreement(a.phones, b.phones), 2.1, 0)
    -- A chain's branches share a domain, but not a page on it.
    + points(agreement(a.domains, b.domains), points(agreement(a.pages, b.pages), 0.3, -1.1), -0.6)
    + CASE WHEN a.wikidata = b.wikidata THEN 1 WHEN a.wikidata <> b.wikidata THEN -1.5 WHEN a.brand = b.brand THEN 0.3 ELSE 0 END
    + points(agreement(a.categories, b.categories), 0, -0.3)
    + points(agreement(a.trades, b.trades), 0, -0.8)
))), 4) AS score
FROM query_table(pairs)
LEFT JOIN name_points(pairs) USING (pair);
