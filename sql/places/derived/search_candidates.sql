CREATE OR REPLACE FUNCTION places.search_metres(lon1 float8, lat1 float8, lon2 float8, lat2 float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 12742000 * asin(0.999999999 * sqrt(
    sin(radians(lat1 - lat2) / 2) ^ 2 + cos(radians(lat1)) * cos(radians(lat2)) * sin(radians(lon1 - lon2) / 2) ^ 2
));

-- The keys of the nine cells around a point.
CREATE OR REPLACE FUNCTION places.search_ring(level integer, lon float8, lat float8) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    size CONSTANT float8 := (@cell_sizes)[level];
    around CONSTANT integer := round(360 / size);
BEGIN
    RETURN ARRAY(
        SELECT format('#%s:%s:%s', level, (floor((lon + 180) / size)::integer + x + around) % around, floor((lat + 90) / size) + y)
        FROM generate_series(-1, 1) AS x, generate_series(-1, 1) AS y
    );
END
$$;

CREATE OR REPLACE FUNCTION places.search_tile(lon float8, lat float8) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (floor((lon + 180) * 4)::integer + 1440) % 1440 * 1000 + floor((lat + 90) * 4)::integer;

-- The documents worth ranking, some of them twice. Each round reads a bounded number of them:
-- the places nearest to the point, which settles common words; rings around it, by the index of words; the whole
-- area, if a word is rare enough; the addresses with the query's number; and the places with exactly this name.
CREATE OR REPLACE FUNCTION places.search_candidates(terms jsonb, whole_names text[], lon float8, lat float8, wanted integer)
RETURNS places.search_documents[] LANGUAGE plpgsql STABLE
-- The planner cannot know how rare a word is among these, and a scan of all documents is never the quicker way.
SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    most_nearest CONSTANT integer := 1000 + 2 * wanted;
    most_read CONSTANT integer := 6000 + 4 * wanted;
    most_kept CONSTANT integer := CASE WHEN lon IS NULL THEN 500 ELSE 100 END + 2 * wanted;
    -- How many places the rarest word may have for the whole area to be read: at once, to fill up, and to find any.
    few CONSTANT integer := 400;
    affordable CONSTANT bigint := 300 * greatest(wanted, 10)::bigint;
    bearable CONSTANT bigint := 100000 + affordable;
    whole_area CONSTANT integer := cardinality(@cell_sizes) + 1;
    is_first_format CONSTANT boolean := (SELECT key IS NULL FROM places.search_documents LIMIT 1);
    has_key CONSTANT text := 'string_to_array(words, '' '') && %L';
    round CONSTANT text := $round$
        SELECT ARRAY(
            SELECT found::places.search_documents FROM (SELECT * FROM places.search_documents WHERE %s LIMIT %s) AS found
            WHERE %s ORDER BY places.search_metres(lon, lat, $1, $2) LIMIT %s
        )
    $round$;
    near_tiles integer[] := '{}';
    members text[];
    number text;
    fits text;
    indexed text;
    rarest bigint;
    cell_size float8;
    batch places.search_documents[];
    candidates places.search_documents[] := '{}';
    is_settled boolean := false;
BEGIN
    SELECT max(term.members), (array_agg(term.number ORDER BY length(term.number) DESC) FILTER (WHERE term.number <> ''))[1]
    INTO members, number
    FROM jsonb_to_recordset(terms) AS term (is_required boolean, members text[], number text) WHERE is_required;
    IF number IS NOT NULL AND lon IS NOT NULL THEN
        near_tiles := ARRAY(
            SELECT places.search_tile(lon + x / 4.0, lat + y / 4.0)
            FROM generate_series(-2, 2) AS x, generate_series(-2, 2) AS y ORDER BY x * x + y * y
        );
    END IF;

    SELECT string_agg(
        format('(words LIKE ANY (%L)', partly || whole || category || misspelt || alternate)
            || CASE WHEN term.number IS NULL THEN ')' ELSE format(
                $number$ OR CASE WHEN places.search_tile(lon, lat) = ANY (%2$L)
                THEN key IN (SELECT unnest(keys) FROM places.search_numbers WHERE number = %1$L AND tile = ANY (%2$L))
                ELSE EXISTS (
                    SELECT FROM places.search_numbers WHERE number = %1$L AND tile = places.search_tile(lon, lat) AND key = ANY (keys)
                ) END)$number$,
                term.number, near_tiles
            ) END,
        ' AND ' ORDER BY term.number IS NOT NULL, places
    ) INTO fits
    FROM jsonb_to_recordset(terms) AS term (
        is_required boolean, number text, places bigint, whole text[], partly text[], misspelt text[], category text[], alternate text[]
    )
    WHERE is_required;

    -- A number is rarely among the words, so its keys serve only if there are no others.
    SELECT string_agg(format(has_key, keys), ' AND '), min(places) INTO indexed, rarest
    FROM (
        SELECT keys, places, is_number, row_number() OVER by_rarity AS nth, first_value(places) OVER by_rarity AS least_places
        FROM jsonb_to_recordset(terms) AS term (is_required boolean, number text, places bigint, keys text[]),
            LATERAL (SELECT term.number IS NOT NULL AND NOT is_first_format AS is_number) AS kind
        WHERE is_required AND '*' <> ALL (keys) AND NOT (is_first_format AND array_to_string(keys, '') LIKE '%^%')
        WINDOW by_rarity AS (ORDER BY is_number, places, cardinality(keys))
    ) AS ranked
    WHERE nth = 1 OR (nth <= 3 AND NOT is_number AND (least_places > few OR is_first_format));

    IF NOT is_first_format AND (indexed IS NULL OR rarest > CASE WHEN lon IS NULL THEN affordable ELSE few END OR number IS NOT NULL AND lon IS NOT NULL) THEN
        -- Older tables lack this index. With scans ruled out, their cost would drown the difference between the plans.
        PERFORM set_config('enable_seqscan', 'on', true);
        EXECUTE format(
            $nearest$
            SELECT ARRAY(
                SELECT found::places.search_documents FROM (
                    SELECT * FROM places.search_documents
                    ORDER BY point(lon, degrees(asinh(tand(lat)))) <-> point($1, degrees(asinh(tand($2)))) LIMIT %s
                ) AS found
                WHERE %s LIMIT %s
            )
            $nearest$,
            most_nearest, fits, most_kept
        ) INTO candidates USING coalesce(lon, 0), greatest(-89.999, least(89.999, coalesce(lat, 0)));
        PERFORM set_config('enable_seqscan', 'off', true);
        -- That index does not reach across the date line.
        is_settled := (indexed IS NULL OR abs(coalesce(lon, 0)) < 179) AND (indexed IS NULL OR 2 * wanted <= (
            SELECT count(*) FROM unnest(candidates) AS found WHERE members IS NULL OR found.words LIKE ANY (members)
        ));
    END IF;

    FOR level IN CASE WHEN lon IS NULL OR (rarest <= few AND NOT is_first_format) THEN whole_area ELSE 2 - is_first_format::integer END .. whole_area LOOP
        cell_size := (@cell_sizes)[level];
        EXIT WHEN is_settled OR (coalesce(cell_size, 360) > 1 AND rarest > CASE WHEN candidates = '{}' THEN bearable ELSE affordable END);
        EXECUTE format(
            round,
            concat_ws(' AND ', 'true', indexed, CASE WHEN level < whole_area THEN format(has_key, places.search_ring(level, lon, lat)) END),
            CASE WHEN level < whole_area THEN most_read ELSE most_read / 2 END, fits, most_kept
        ) INTO batch USING lon, lat;
        candidates := candidates || batch;
        IF level = whole_area AND cardinality(batch) < most_kept AND number IS NULL AND rarest <= affordable THEN
            RETURN candidates;
        END IF;
        is_settled := CASE
            -- A nearer one could lie just outside the ring, unless enough are within the circle that it surely covers.
            WHEN members IS NOT NULL THEN cardinality(batch) = most_kept OR wanted <= (
                SELECT count(*) FROM unnest(batch) AS found
                WHERE found.words LIKE ANY (members)
                    AND places.search_metres(found.lon, found.lat, lon, lat) < 111000 * cell_size * cosd(lat)
            )
            -- An address is meant to be one place.
            WHEN number IS NOT NULL AND cell_size >= 0.1 THEN candidates <> '{}'
            ELSE cardinality(batch) >= 2 * wanted
        END;
    END LOOP;

    IF number IS NOT NULL AND (candidates = '{}' OR NOT jsonb_path_exists(terms, '$[*] ? (@.is_required == true && @.number == null)')) THEN
        EXECUTE format(round, 'key = ANY (ARRAY(SELECT unnest($3)))', most_read, fits, most_kept) INTO batch USING lon, lat, ARRAY(
            SELECT unnest(keys) FROM (
                SELECT keys FROM unnest(near_tiles) AS near, LATERAL (
                    SELECT keys FROM places.search_numbers AS listed WHERE (listed.number, tile) = (number, near) LIMIT 1
                ) AS listed
                UNION ALL
                SELECT keys FROM places.search_numbers AS listed WHERE listed.number = number
            ) AS nearest_first
            LIMIT most_nearest / 2
        );
        candidates := candidates || batch;
    END IF;

    EXECUTE format(
        round,
        concat_ws(
            ' AND ', format(has_key, ARRAY(SELECT '=' || length(name) || right(name, 2) FROM unnest(whole_names) AS name)), indexed,
            CASE WHEN lon IS NOT NULL AND candidates <> '{}' THEN format(has_key, places.search_ring(4, lon, lat)) END
        ),
        most_read / 2, 'replace(names, '' '', '''') LIKE ANY ($3)', most_kept
    ) INTO batch USING lon, lat, ARRAY(SELECT '%|' || name || '|%' FROM unnest(whole_names) AS name);
    RETURN candidates || batch;
END
$$;
