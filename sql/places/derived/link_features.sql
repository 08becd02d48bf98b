-- 1 if two lists share something, -1 if both have something and share nothing, and 0 if either is empty.
CREATE MACRO agreement(a, b) AS CASE WHEN len(a) = 0 OR len(b) = 0 THEN 0 WHEN list_has_any(a, b) THEN 1 ELSE -1 END;

-- The log odds that a distance adds. Half of all true pairs of OSM and Foursquare lie within 44 m, 90 % within 144 m and 99 %
-- within 529 m, so their density is close to 1 / s², where s = 1 + (metres / 44)². It is divided by that of the false pairs:
-- a chain's other branches lie evenly over 500 m, and other look-alikes thin out as 1 / s up to a kilometre.
CREATE MACRO spread_at(metres) AS ln(1 + (metres / 44) ** 2);
CREATE MACRO distance_odds(metres, is_chain) AS
    CASE WHEN is_chain THEN spread_at(500) - 2 * spread_at(metres) ELSE ln(spread_at(1000)) - spread_at(metres) END;

-- In twentieths of a rare word. They are whole numbers so that no sum depends on its order.
CREATE MACRO word_worth(word, level) AS CASE
    WHEN is_generic(word) THEN 4
    WHEN length(word) = 1 THEN 6
    ELSE [20, 14, 9, 5][coalesce(level, 0) + 1]
END;

-- A branch's name often adds its street or town.
CREATE MACRO unexplained(extra, surroundings) AS list_filter(extra, lambda word: NOT list_contains(surroundings, word));

-- The name adds a word of its own category, which the other's category lacks.
CREATE MACRO adds_trade(extra, own, other) AS list_has_any(extra, own) AND NOT list_has_any(extra, other);

-- The name adds a word of its own web address, which the other's lacks.
CREATE MACRO adds_site(extra, own, other) AS
    len(list_filter(extra, lambda word: len(word) > 3 AND contains(own, word) AND NOT contains(other, word))) > 0;
CREATE MACRO site_of(record) AS letters(record.domains || record.pages);

CREATE MACRO first_number(record) AS try_cast(record.numbers[1] AS INTEGER);

-- The columns that `link_weights.json` weighs. `pairs` has those of `name_evidence`, `distance_m`, which may be null, and as
-- `place` and `osm` the numbers of two records in `place_records` and `osm_records`. `osm_levels` says how common words are.
CREATE MACRO link_features(pairs) AS TABLE
WITH compared AS MATERIALIZED (
    SELECT
        pairs.* EXCLUDE (only_ours, only_theirs),
        b.tile AS osm_tile,
        greatest(distance_m - b.extent, 0) AS metres,
        unexplained(only_ours, a.surroundings || b.surroundings) AS our_words,
        unexplained(only_theirs, a.surroundings || b.surroundings) AS their_words,
        len(only_ours) > 0 AND len(only_theirs) > 0 AS both_add,
        adds_trade(only_ours, a.categories, b.categories) OR adds_trade(only_theirs, b.categories, a.categories) AS added_trade,
        adds_site(our_words, site_of(a), site_of(b)) OR adds_site(their_words, site_of(b), site_of(a)) AS added_site,
        agreement(a.numbers, b.numbers) AS numbers,
        len(a.numbers) > 0 AND a.numbers = b.numbers AS all_numbers,
        NOT (list_has_all(a.numbers, b.numbers) OR list_has_all(b.numbers, a.numbers)) AS has_rival_numbers,
        coalesce(abs(first_number(a) - first_number(b)) <= 12, false) AS has_close_numbers,
        agreement(a.street, b.street) AS streets,
        list_has_any(a.phones, b.phones) AS same_phone,
        agreement(a.domains, b.domains) AS domains,
        agreement(a.pages, b.pages) AS pages,
        coalesce(a.brand, b.brand) IS NOT NULL AS has_brand,
        coalesce(a.wikidata = b.wikidata, false) AS same_brand,
        coalesce(a.wikidata <> b.wikidata, false) AS other_brand,
        mismatch(a.categories, b.categories) AS other_category,
        mismatch(a.trades, b.trades) AS other_trade
    FROM query_table(pairs) AS pairs
    JOIN place_records AS a ON a.number = place
    JOIN osm_records AS b ON b.number = osm
), words AS (
    SELECT pair, osm_tile, 0 AS side, unnest(shared) AS word FROM compared
    UNION ALL
    SELECT pair, osm_tile, 1, unnest(our_words) FROM compared
    UNION ALL
    SELECT pair, osm_tile, 2, unnest(their_words) FROM compared
), sums AS (
    SELECT
        pair,
        sum(worth * (side = 0)::INTEGER)::INTEGER / 20 AS shared_worth,
        sum(worth * (side = 1)::INTEGER)::INTEGER / 20 AS our_worth,
        sum(worth * (side = 2)::INTEGER)::INTEGER / 20 AS their_worth,
        bool_or(side = 0 AND is_telling) AS shares_telling
    FROM (
        SELECT pair, side, word_worth(word, level) AS worth, strlen(word) > 1 AND NOT is_generic(word) AS is_telling
        FROM words
        LEFT JOIN osm_levels ON tile = osm_tile AND key = without_digraphs(word)
    )
    GROUP BY pair
), evidence AS (
    SELECT
        compared.*,
        coalesce(shared_worth, 0) AS common,
        least(our_worth, their_worth, 2) * (our_worth IS NOT NULL)::INTEGER AS fewer,
        greatest(our_worth, their_worth, 0) AS more,
        -- A word that is common here relates two names only if one adds nothing, and a generic word only if both add little.
        (coalesce(shares_telling, false) AND (common >= 0.5 OR NOT both_add)) OR more < common AS is_related,
        greatest(ours.level, theirs.level, 0) AS name_level,
        distance_odds(metres, is_same AND name_level > 0) AS near,
        numbers = 1 AND streets = 1 AS same_address
    FROM compared
    LEFT JOIN sums USING (pair)
    LEFT JOIN osm_levels AS ours ON ours.tile = osm_tile AND ours.key = our_key
    LEFT JOIN osm_levels AS theirs ON theirs.tile = osm_tile AND theirs.key = their_key
)
SELECT
    pair,
    1 AS base,
    -- An annex, or a neighbour with the same address or a name of its own, is as near as the place itself would be.
    CASE
        WHEN distance_m IS NULL THEN 0
        WHEN other_annex OR same_address OR (fewer >= 0.5 AND NOT same_phone) THEN least(near, 0)
        ELSE near
    END AS nearness,
    is_same AS same_name,
    CASE WHEN is_same THEN ln(least(strlen(our_key), 30) / 12) ELSE 0 END AS name_length,
    sqrt(name_level) AS namesakes,
    least(common, 2) AS shared_words,
    CASE WHEN is_related THEN common / (common + fewer) ELSE 0 END AS shorter_covered,
    CASE WHEN is_related THEN common / (common + more) ELSE 0 END AS longer_covered,
    is_related AND is_start AS same_start,
    is_related AND is_start AND has_one_word AS one_word_start,
    NOT (is_same OR is_related OR is_spelt_alike) AS unrelated,
    least(more, 3) AS extra_words,
    both_add,
    both_add AND is_unspaced AS both_add_unspaced,
    -- These part names that otherwise agree. Of unrelated names they would only say the same again.
    CASE WHEN unrelated THEN 0 ELSE fewer END AS rival_words,
    other_kind AND NOT unrelated AS other_kind,
    added_trade AND NOT unrelated AS added_trade,
    added_site AND NOT unrelated AS added_site,
    other_annex, other_digits, other_label,
    -- Cash machines and chargers stand close together under one name.
    is_same AND is_machine AND numbers < 1 AS unplaced_machine,
    numbers = 1 AS same_number,
    all_numbers,
    numbers = 1 AND has_rival_numbers AS rival_numbers,
    numbers = -1 AS other_number,
    numbers = -1 AND streets = 1 AND has_close_numbers AS next_door,
    streets = 1 AS same_street,
    streets = -1 AS other_street,
    same_address AND NOT is_same AS neighbour,
    (has_brand OR name_level > 0) AND least(numbers, streets) = -1 AS other_branch,
    same_phone,
    domains = -1 AS other_domain,
    -- A chain's branches share a domain, but not a page on it.
    domains = 1 AND pages = -1 AS other_page,
    same_brand, other_brand, other_category, other_trade
FROM evidence;
