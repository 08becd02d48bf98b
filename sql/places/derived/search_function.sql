-- The known words that are one letter, or one swap of two, away. Such a word keeps the token's start or its end.
CREATE OR REPLACE FUNCTION places.near_words(token text) RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    size integer := length(token);
    head text COLLATE "C" := left(token, size / 2);
    tail text COLLATE "C" := reverse(right(token, (size - 1) / 2));
    patterns text[];
BEGIN
    IF size < 4 OR token ~ '[0-9]' THEN
        RETURN '{}';
    END IF;
    SELECT array_agg(pattern) INTO patterns
    FROM generate_series(1, size + 1) AS at, unnest(ARRAY[
        left(token, at - 1) || '_' || substr(token, at + 1),
        left(token, at - 1) || '_' || substr(token, at),
        left(token, at - 1) || substr(token, at + 1),
        left(token, at - 1) || reverse(substr(token, at, 2)) || substr(token, at + 2)
    ]) AS pattern;
    RETURN ARRAY(
        SELECT DISTINCT word
        FROM generate_series(size - 1, size + 1) AS letters, LATERAL (
            SELECT word FROM places.search_words
            WHERE length(word) = letters AND word >= head AND word < head || U&'\+10FFFF'
            UNION ALL
            SELECT word FROM places.search_words
            WHERE length(word) = letters AND reverse(word) >= tail AND reverse(word) < tail || U&'\+10FFFF'
        ) AS alike
        WHERE word LIKE ANY (patterns) AND NOT starts_with(word, token)
    );
END
$$;

CREATE OR REPLACE FUNCTION places.search(
    query text, lon double precision DEFAULT NULL, lat double precision DEFAULT NULL, max_results integer DEFAULT 10
) RETURNS TABLE (
    id text, name text, basic_category text, address text, geometry geometry, distance_m double precision, score double precision
) LANGUAGE plpgsql STABLE
-- The planner cannot know how rare a word is among these, and a scan of all documents is never the quicker way.
SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 SET search_path FROM CURRENT AS $$
#variable_conflict use_variable
DECLARE
    -- More than this many words with one start are not worth looking up one by one.
    most_variants CONSTANT integer := 1000;
    most_candidates CONSTANT integer := 2000;
    enough CONSTANT integer := greatest(2 * max_results, 20);
    folded text := places.fold(left(query, 300));
    tokens text[] := (string_to_array(folded, ' '))[:12];
    token text COLLATE "C";
    longer text[];
    typos text[];
    conditions text[] := '{}';
    text_points text[] := '{}';
    has_short_start boolean := false;
    cell_size double precision;
    level integer := 0;
    cells text[];
    candidates places.search_documents[];
BEGIN
    IF abs(lon) > 180 OR abs(lat) > 90 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'places.search takes the longitude, then the latitude, in degrees';
    END IF;
    IF coalesce(folded, '') = '' THEN
        RETURN;
    END IF;
    FOREACH token IN ARRAY tokens LOOP
        -- House number 1 is not the start of 12.
        longer := CASE WHEN token ~ '^[0-9]{1,3}$' THEN ARRAY[token] ELSE ARRAY(
            SELECT word FROM places.search_words WHERE word >= token AND word < token || U&'\+10FFFF'
            ORDER BY word LIMIT most_variants + 1
        ) END;
        typos := places.near_words(token);
        conditions := conditions || CASE
            WHEN cardinality(longer) <= most_variants THEN format('string_to_array(words, '' '') && %L', longer || typos)
            ELSE format('words LIKE ANY (%L)', ARRAY(SELECT '% ' || word || ' %' FROM unnest(typos) AS word) || ('% ' || token || '%'))
        END;
        has_short_start := has_short_start OR cardinality(longer) > most_variants;
        text_points := text_points || format(
            'CASE WHEN names LIKE %L THEN 1 WHEN names LIKE %L THEN 0.8 WHEN words LIKE %L THEN 0.7'
            ' WHEN string_to_array(names, '' '') && %L THEN 0.55 WHEN words LIKE %2$L THEN 0.5 ELSE 0.35 END',
            '% ' || token || ' %', '% ' || token || '%', '% ' || token || ' %', typos
        );
    END LOOP;

    -- Outwards from the point, so that a common word costs what lies nearby. The last round is the whole area.
    FOREACH cell_size IN ARRAY CASE WHEN lon + lat IS NULL THEN '{}' ELSE @cell_sizes END::float8[] || NULL::float8 LOOP
        level := level + 1;
        cells := ARRAY(
            SELECT format(
                '#%s:%s:%s', level,
                (floor((lon + 180) / cell_size)::bigint + x + round(360 / cell_size)::bigint) % round(360 / cell_size)::bigint,
                floor((lat + 90) / cell_size)::bigint + y
            )
            FROM generate_series(-1, 1) AS x, generate_series(-1, 1) AS y
            WHERE cell_size > 0
        );
        EXECUTE format(
            'SELECT $1 || ARRAY(SELECT found FROM places.search_documents AS found WHERE %s %s LIMIT %s)',
            array_to_string(conditions, ' AND '),
            CASE WHEN cell_size > 0 THEN format('AND string_to_array(words, '' '') && %L', cells) END,
            -- The index cannot narrow down a short start, so far from the point it is not worth reading on.
            CASE WHEN has_short_start AND level > 1 AND cell_size IS NULL THEN enough ELSE most_candidates END
        ) INTO candidates USING candidates;
        EXIT WHEN (SELECT count(DISTINCT found.id) FROM unnest(candidates) AS found) >= enough;
    END LOOP;

    RETURN QUERY EXECUTE format(
        $query$
        SELECT
            best.id::text COLLATE "default", place.name, place.basic_category,
            nullif(concat_ws(', ', addresses -> 0 ->> 'freeform', addresses -> 0 ->> 'locality'), ''),
            place.geometry::geometry, round(metres), round(points::numeric, 4)::float8
        FROM (
            SELECT DISTINCT id, metres,
                ((%s) / %s * 0.8 + 0.2 * (names LIKE $4)::integer)::float8 / (1 + 0.1 * ln(1 + coalesce(metres, 0) / 200)) AS points
            FROM unnest($1), LATERAL (
                SELECT 12742000 * asin(0.999999999 * sqrt(
                    sind((lat - $3) / 2) ^ 2 + cosd(lat) * cosd($3) * sind((lon - $2) / 2) ^ 2
                )) AS metres
                OFFSET 0
            ) AS away
            ORDER BY points DESC, id
            LIMIT $5
        ) AS best
        JOIN LATERAL (SELECT * FROM places.current WHERE current.id = best.id OFFSET 0) AS place ON true
        ORDER BY points DESC, best.id
        $query$,
        array_to_string(text_points, ' + '), cardinality(tokens)::numeric(3, 1)
    ) USING candidates, lon, lat, '%| ' || folded || ' |%', max_results;
END
$$;
