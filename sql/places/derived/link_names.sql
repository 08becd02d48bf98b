-- What the branches of a chain have in common, with "Coffee" or without.
CREATE MACRO core_of(name) AS without_digraphs(coalesce(nullif(letters(telling_words(name)), ''), letters(name)));

CREATE MACRO is_short_for(short, long) AS
    -- "Ctr" and "St" keep the first and last letters and drop the vowels.
    regexp_full_match(short, '[a-z][b-df-hj-np-tv-z]{0,2}[a-z]') AND short[1] = long[1] AND short[-1] = long[-1]
    AND levenshtein(short, long) = len(long) - len(short);

CREATE MACRO is_alike(a, b) AS
    CASE WHEN a[1] = b[1] THEN
        jaro_winkler_similarity(a, b) >= 0.92 OR without_digraphs(a) = without_digraphs(b)
        OR is_short_for(a, b) OR is_short_for(b, a) OR (len(b) >= 4 AND len(a) - len(b) <= 3 AND starts_with(a, b))
    ELSE len(a) >= 6 AND damerau_levenshtein(a, b) = 1 END;

-- A word is also found with a small typo, shortened, or written together with its neighbour.
CREATE MACRO has_word(word, others, joined) AS CASE
    WHEN list_contains(others, word) THEN true
    WHEN length(word) < 2 OR word[1] BETWEEN '0' AND '9' THEN false
    WHEN length(word) >= 3 AND contains(joined, word) THEN true
    ELSE list_bool_or(list_transform(others, lambda other: is_alike(word, other)))
END;

CREATE MACRO mismatch(a, b) AS len(a) > 0 AND len(b) > 0 AND NOT list_has_any(a, b);
CREATE MACRO kinds_of(name) AS list_distinct(list_transform(name, lambda word: kind_of(word)));
CREATE MACRO labels_of(name) AS list_filter(name, lambda word: is_label(word));
CREATE MACRO annexes_of(name) AS distinct_of(list_transform(name, lambda word: annex_of(word)));

-- How the two most alike names of each pair compare. It depends on the names alone, so it outlasts a change of address.
-- `pairs` has `pair`, and names as words in `our_names` and `their_names`.
CREATE MACRO name_evidence(pairs) AS TABLE
WITH names AS (
    SELECT pair, ours, unnest(theirs) AS theirs
    FROM (
        SELECT
            pair,
            unnest(CASE WHEN len(our_names) > 0 THEN our_names ELSE [[]] END) AS ours,
            CASE WHEN len(their_names) > 0 THEN their_names ELSE [[]] END AS theirs
        FROM query_table(pairs)
    )
), compared AS (
    SELECT
        *,
        letters(ours) AS our_letters,
        letters(theirs) AS their_letters,
        our_letters <> '' AND without_digraphs(our_letters) = without_digraphs(their_letters) AS is_same,
        CASE WHEN is_same THEN [] ELSE list_filter(ours, lambda word: NOT coalesce(has_word(word, theirs, their_letters), false)) END
            AS only_ours,
        CASE WHEN is_same THEN [] ELSE list_filter(theirs, lambda word: NOT coalesce(has_word(word, ours, our_letters), false)) END
            AS only_theirs
    FROM names
), best AS (
    FROM compared
    QUALIFY row_number() OVER (
        PARTITION BY pair
        ORDER BY is_same DESC, (len(only_ours) + len(only_theirs) + 1) / (len(ours) + len(theirs)), ours::VARCHAR, theirs::VARCHAR
    ) = 1
)
SELECT
    pair, is_same, only_ours, only_theirs,
    CASE WHEN is_same THEN [] ELSE list_filter(theirs, lambda word: NOT list_contains(only_theirs, word)) END AS shared,
    -- What a namesake would be called.
    CASE WHEN is_same THEN without_digraphs(our_letters) ELSE core_of(ours) END AS our_key,
    CASE WHEN is_same THEN our_key ELSE core_of(theirs) END AS their_key,
    2 * levenshtein(our_letters, their_letters) < greatest(strlen(our_letters), strlen(their_letters)) AS is_spelt_alike,
    starts_with(our_letters, their_letters) OR starts_with(their_letters, our_letters) AS is_start,
    least(len(ours), len(theirs)) = 1 AS has_one_word,
    -- The scripts that put no spaces between words take three bytes a letter.
    strlen(our_letters) > 2 * length(our_letters) AS is_unspaced,
    list_has_any(annexes_of(ours), ['cash', 'charging']) AS is_machine,
    annexes_of(only_ours) <> annexes_of(only_theirs) AS other_annex,
    mismatch(regexp_extract_all(our_letters, '\d+'), regexp_extract_all(their_letters, '\d+')) AS other_digits,
    mismatch(labels_of(only_ours), labels_of(only_theirs)) AS other_label,
    NOT is_same AND mismatch(kinds_of(ours), kinds_of(theirs)) AS other_kind
FROM best;
