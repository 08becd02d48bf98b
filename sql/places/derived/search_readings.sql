-- The known words that are one letter, or one swap of two, away. Such a word keeps the token's start or its end.
CREATE OR REPLACE FUNCTION places.near_words(token text) RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    most_alike CONSTANT integer := 1000;
    size integer := length(token);
    head text COLLATE "C" := left(token, size / 2);
    tail text COLLATE "C" := reverse(right(token, (size - 1) / 2));
BEGIN
    IF size < 4 OR token ~ '[0-9]' THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT DISTINCT word
        FROM (
            SELECT length(pattern) AS letters, array_agg(pattern) AS patterns
            FROM generate_series(1, size + 1) AS at, unnest(ARRAY[
                left(token, at - 1) || '_' || substr(token, at + 1),
                left(token, at - 1) || '_' || substr(token, at),
                left(token, at - 1) || substr(token, at + 1),
                left(token, at - 1) || reverse(substr(token, at, 2)) || substr(token, at + 2)
            ]) AS pattern
            GROUP BY 1
        ) AS slips, LATERAL (
            (
                SELECT word FROM places.search_words
                WHERE length(word) = letters AND word >= head AND word < head || U&'\+10FFFF'
                ORDER BY length(word), word LIMIT most_alike
            ) UNION ALL (
                SELECT word FROM places.search_words
                WHERE length(word) = letters AND reverse(word) >= tail AND reverse(word) < tail || U&'\+10FFFF'
                ORDER BY length(word), reverse(word) LIMIT most_alike
            )
        ) AS alike
        WHERE word LIKE ANY (patterns) AND NOT starts_with(word, token) AND left(word, 1) NOT IN ('^', '@', '~')
    );
END
$$;

-- What one of the vocabulary's tables has for a word.
CREATE OR REPLACE FUNCTION places.search_entries(entries jsonb) RETURNS SETOF text LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS 'SELECT jsonb_array_elements_text(entries)';

-- The spellings with and without ae, oe, ue and aa that a known word starts with. Dead ends are left early.
CREATE OR REPLACE FUNCTION places.search_spellings(token text) RETURNS SETOF text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    parts text[] := ARRAY(SELECT part[1] FROM regexp_matches(token, 'aa|[aou]e?|[^aou]+', 'g') AS part);
BEGIN
    RETURN QUERY
    WITH RECURSIVE spelt (start, nth) AS (
        SELECT '' COLLATE "C", 1
        UNION ALL
        SELECT start || part, nth + 1
        FROM spelt, unnest(CASE
            WHEN parts[nth] = 'a' THEN ARRAY['a', 'ae', 'aa']
            WHEN parts[nth] IN ('o', 'u') THEN ARRAY[parts[nth], parts[nth] || 'e']
            WHEN parts[nth] IN ('aa', 'ae', 'oe', 'ue') THEN ARRAY[parts[nth], left(parts[nth], 1)]
            ELSE parts[nth:nth]
        END) AS part
        WHERE starts_with((SELECT min(word) FROM places.search_words WHERE word >= start || part), start || part)
    )
    SELECT start COLLATE "default" FROM (SELECT * FROM spelt LIMIT 200) AS bounded WHERE nth > cardinality(parts) LIMIT 4;
END
$$;

-- The ways to write a token as known words with spaces between them, each with its rarest word.
CREATE OR REPLACE FUNCTION places.search_splits(token text, most_parts integer)
RETURNS TABLE (head text, tail text, rarest text, places integer) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH RECURSIVE cut (head, tail, rarest, places, parts) AS (
        SELECT '' COLLATE "C", token COLLATE "C", '' COLLATE "C", 2147483647, 1
        UNION ALL
        SELECT
            head || word || ' ', substr(tail, size + 1),
            CASE WHEN (known.places, -size) < (cut.places, -length(rarest)) THEN word ELSE rarest END,
            least(known.places, cut.places), parts + 1
        FROM cut, generate_series(length(tail) - 1, 1, -1) AS size,
            LATERAL (SELECT * FROM places.search_words WHERE word = left(tail, size) LIMIT 1) AS known
        WHERE parts < most_parts AND substr(tail, size, 2) !~ '[0-9]{2}'
    )
    SELECT head COLLATE "default", tail COLLATE "default", rarest COLLATE "default", places FROM cut LIMIT 24 OFFSET 1;
END
$$;

-- How a token may stand in a document: a pattern for its words, the index key that leads there, and how many have that.
-- The fit is `whole`, `partly` or `misspelt`. A token made by joining typed ones gets only the plainer readings.
CREATE OR REPLACE FUNCTION places.search_readings(token text, is_joined boolean)
RETURNS TABLE (fit text, pattern text, key text, places integer) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
#variable_conflict use_column
DECLARE
    -- More words with one start are not worth looking up one by one.
    most_longer CONSTANT integer := 128;
    most_typos CONSTANT integer := 16;
    -- A word of this many places is taken to be spelt right.
    trusted CONSTANT integer := 500;
    vocabulary CONSTANT jsonb := places.search_vocabulary();
    -- "Bahnhofstrasse", also half typed or mistyped, is stored as "bahnhofstr".
    shortened text[] := ARRAY(
        SELECT left(token, -size) || short
        FROM generate_series(3, least(7, length(token) - 2)) AS size,
            places.search_entries(vocabulary -> 'endings' -> right(token, size)) AS short
        UNION
        SELECT substring(token FROM '^..+str(?=[a-z]{0,2}s[a-z]{0,3}$)') WHERE token LIKE '__%str%s%' AND NOT is_joined
    );
    spelling text COLLATE "C";
    longer places.search_words[];
    uses integer := 0;
    more_uses integer;
    is_known boolean;
BEGIN
    RETURN QUERY
    SELECT fit, '% ' || word || ' %', word COLLATE "default", places
    FROM (
        SELECT 'whole', token
        UNION ALL SELECT 'whole', places.search_entries(vocabulary -> 'synonyms' -> token)
        UNION ALL SELECT 'whole', places.search_spellings(short) FROM unnest(shortened) AS short
        UNION ALL SELECT 'partly', places.search_entries(vocabulary -> 'starts' -> token) WHERE NOT is_joined
        -- Folding leaves "l'Hôpital" as one word.
        UNION ALL SELECT 'partly', article || token FROM unnest('{l,d,dell}'::text[]) AS article WHERE length(token) > 2 AND token ~ '^[aeiouh]'
    ) AS forms (fit, form), LATERAL (SELECT * FROM places.search_words WHERE word = form LIMIT 1) AS known;
    is_known := FOUND;
    -- "P.za" and "V.le" are folded into two words.
    RETURN QUERY
    SELECT 'whole', '% ' || left(short, 1) || ' ' || word || ' %' COLLATE "default", word COLLATE "default", places
    FROM places.search_entries(vocabulary -> 'synonyms' -> token) AS short,
        LATERAL (SELECT * FROM places.search_words WHERE word = substr(short, 2) LIMIT 1) AS known
    WHERE short ~ '^(pza|ple|vle|cso)$';
    -- House number 1 is not the start of 12.
    IF token ~ '^[0-9]{1,3}$' THEN
        RETURN;
    END IF;

    FOR spelling IN SELECT places.search_spellings(token) LOOP
        is_known := true;
        IF spelling <> token THEN
            RETURN QUERY SELECT 'partly', '% ' || word || ' %', word COLLATE "default", places
            FROM places.search_words WHERE word = spelling;
        END IF;
        -- "Joe" is not the start of "John".
        CONTINUE WHEN length(spelling) < 5 AND (is_joined OR spelling <> token);
        SELECT array_agg(known::places.search_words), sum(places) INTO longer, more_uses
        FROM (
            SELECT * FROM places.search_words WHERE word >= spelling AND word < spelling || U&'\+10FFFF'
            ORDER BY word LIMIT most_longer + 1
        ) AS known;
        uses := uses + more_uses;
        IF cardinality(longer) > most_longer THEN
            -- The keys for the starts of names' words then, and the word itself, which may be in an address.
            longer := ARRAY(
                SELECT known FROM places.search_words AS known
                WHERE word >= '^' || left(spelling, 4) AND word < '^' || left(spelling, 4) || U&'\+10FFFF'
                ORDER BY word LIMIT most_longer
            ) || ROW(spelling, 0)::places.search_words;
            IF cardinality(longer) NOT BETWEEN 2 AND most_longer THEN
                -- The key of every word, which the index does not have.
                longer := ARRAY[ROW('*', 0)::places.search_words];
            END IF;
        END IF;
        RETURN QUERY SELECT 'partly', '% ' || spelling || '%' COLLATE "default", word COLLATE "default", places FROM unnest(longer);
    END LOOP;
    IF is_joined THEN
        RETURN;
    END IF;

    -- Words that were typed as one. If no word starts so, the last of them may be unfinished.
    RETURN QUERY
    SELECT 'partly', '% ' || head || last || ending, cheapest.key COLLATE "default", cheapest.places
    FROM (
            SELECT token UNION SELECT regexp_replace(token, '([aou])e|(a)a', '\1\2', 'g')
            UNION SELECT regexp_replace(token, '(.)[au]nd(.)', '\1\2') WHERE NOT is_known
        ) AS spellings (whole),
        places.search_splits(whole, CASE WHEN is_known THEN 2 ELSE 4 END) AS split,
        LATERAL (
            SELECT tail
            UNION SELECT places.search_entries(vocabulary -> 'synonyms' -> tail) WHERE length(tail) > 2
            UNION SELECT places.search_entries(vocabulary -> 'starts' -> tail)
        ) AS forms (last),
        LATERAL (SELECT * FROM places.search_words WHERE word >= last ORDER BY word LIMIT 1) AS known,
        LATERAL (
            SELECT CASE WHEN word = last AND (is_known OR last <> tail OR split.places > trusted) THEN ' %' ELSE '%' END
        ) AS finished (ending),
        LATERAL (
            SELECT rarest, split.places
            UNION ALL
            SELECT word, places FROM places.search_words
            WHERE word = CASE WHEN ending = ' %' THEN last WHEN length(last) > 3 AND split.places > trusted THEN '^' || left(last, 4) END
            ORDER BY 2 LIMIT 1
        ) AS cheapest (key, places)
    WHERE word = last OR (NOT is_known AND last = tail AND starts_with(word, last))
    ORDER BY length(head) - length(replace(head, ' ', '')), word <> last, 4, 2
    LIMIT 6;

    IF uses < trusted AND NOT (vocabulary -> 'categories' ? token OR vocabulary -> 'short_forms' ? token) THEN
        RETURN QUERY
        SELECT 'misspelt', '% ' || word || ' %', word COLLATE "default", places
        FROM (
            SELECT DISTINCT unnest(ARRAY[near, vocabulary -> 'short_forms' ->> near]) AS near
            FROM unnest(token || shortened[:1]) AS form, unnest(places.near_words(form)) AS near
        ) AS typos, LATERAL (SELECT * FROM places.search_words WHERE word = near LIMIT 1) AS known
        ORDER BY places DESC, word
        LIMIT most_typos;
    END IF;
END
$$;
