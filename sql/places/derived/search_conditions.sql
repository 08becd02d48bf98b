-- That a document has every required term. Within known tiles, the addresses with a number are listed once, which is
-- the quickest test and goes first. Elsewhere each document's is looked up, which is the slowest and goes last.
CREATE OR REPLACE FUNCTION places.search_filter(terms jsonb, tiles integer[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    has_number CONSTANT text := CASE WHEN tiles IS NULL THEN $any$
        OR EXISTS (SELECT FROM places.search_numbers WHERE number = %1$L AND tile = places.search_tile(lon, lat) AND key = ANY (keys))
    $any$ ELSE $near$
        OR key IN (
            SELECT unnest(keys) FROM unnest(%2$L::integer[]) AS near,
                LATERAL (SELECT keys FROM places.search_numbers WHERE number = %1$L AND tile = near LIMIT 1) AS listed
        )
    $near$ END;
BEGIN
    RETURN (
        SELECT format('CASE %s ELSE true END', string_agg(
            format(
                'WHEN (words LIKE ANY (%L) %s) IS NOT TRUE THEN false',
                partly || whole || category || misspelt || alternate,
                CASE WHEN number IS NOT NULL THEN format(has_number, number, tiles) END
            ),
            ' ' ORDER BY (number IS NULL) = (tiles IS NOT NULL), places
        ))
        FROM jsonb_to_recordset(terms) AS term (
            is_required boolean, number text, places bigint,
            whole text[], partly text[], misspelt text[], category text[], alternate text[]
        )
        WHERE is_required
    );
END
$$;

CREATE OR REPLACE FUNCTION places.search_has_key(keys text[]) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN format('string_to_array(words, '' '') && %L', keys);

-- What the index of words is asked: for the rarest term, and if that has more than `few` places, for the next two too.
-- `rarest` is how many places that term has. If the index can answer for no term, it stands for all places.
CREATE OR REPLACE FUNCTION places.search_index_condition(
    terms jsonb, few integer, with_typos boolean, is_first_format boolean, OUT condition text, OUT rarest bigint
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT coalesce(string_agg(places.search_has_key(keys), ' AND ' ORDER BY nth), 'true'), coalesce(min(places), 2147483647)
    INTO condition, rarest
    FROM (
        SELECT used.*, row_number() OVER by_rarity AS nth, first_value(used.places) OVER by_rarity AS fewest
        FROM jsonb_to_recordset(terms) AS term (
            is_required boolean, number text, keys text[], places bigint, typo_keys text[], typo_places bigint
        ), LATERAL (
            SELECT
                CASE WHEN with_typos OR keys = '{}' THEN keys || typo_keys ELSE keys END AS keys,
                CASE WHEN with_typos OR keys = '{}' THEN places + typo_places ELSE places END AS places,
                -- A number is rarely among the words, so its keys serve only if there are no others.
                number IS NOT NULL AND NOT is_first_format AS is_number
        ) AS used
        WHERE is_required AND '*' <> ALL (used.keys) AND NOT (is_first_format AND array_to_string(used.keys, '') LIKE '%^%')
        WINDOW by_rarity AS (ORDER BY is_number, used.places, cardinality(used.keys))
    ) AS ranked
    WHERE nth = 1 OR (nth <= 3 AND NOT is_number AND (fewest > few OR is_first_format));
END
$$;
