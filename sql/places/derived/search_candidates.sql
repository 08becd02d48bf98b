-- The documents worth ranking, some of them twice. Each round reads a bounded number of them:
-- the places nearest to the point, which settles common words; rings around it, by the index of words; the whole
-- area, if a word is rare enough; the addresses with the query's number; and the places with exactly this name.
CREATE OR REPLACE FUNCTION places.search_candidates(terms jsonb, whole_names text[], lon float8, lat float8, wanted integer)
RETURNS places.search_documents[] LANGUAGE plpgsql STABLE
-- The planner cannot know how rare a word is among these, and a scan of all documents is never the quicker way.
SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    most_nearest CONSTANT integer := 800 + 2 * wanted;
    most_read CONSTANT integer := 6000 + 4 * wanted;
    most_kept CONSTANT integer := CASE WHEN lon IS NULL THEN 500 ELSE 100 END + 2 * wanted;
    -- How many places the rarest term may have for the whole area to be read: at once, to fill up, and to find any.
    few CONSTANT integer := 400;
    affordable CONSTANT bigint := 300 * wanted;
    bearable CONSTANT bigint := 50000 + affordable;
    whole_area CONSTANT integer := cardinality(@cell_sizes) + 1;
    is_first_format CONSTANT boolean := (SELECT key IS NULL FROM places.search_documents LIMIT 1);
    has_key CONSTANT text := 'string_to_array(words, '' '') && %L';
    one_round CONSTANT text := $round$
        SELECT ARRAY(
            SELECT found::places.search_documents FROM (SELECT * FROM places.search_documents WHERE %s LIMIT %s) AS found
            WHERE %s ORDER BY places.search_metres(lon, lat, $1, $2) LIMIT %s
        )
    $round$;
    members text[];
    number text;
    has_only_numbers boolean;
    indexed text;
    rarest bigint;
    first_level integer;
    cell_size float8;
    batch places.search_documents[];
    candidates places.search_documents[] := '{}';
    is_settled boolean := false;
BEGIN
    SELECT
        max(term.members), bool_and(term.number IS NOT NULL),
        (array_agg(term.number ORDER BY length(term.number) DESC NULLS LAST))[1]
    INTO members, has_only_numbers, number
    FROM jsonb_to_recordset(terms) AS term (is_required boolean, members text[], number text) WHERE is_required;
    SELECT * INTO indexed, rarest FROM places.search_index_condition(terms, few, is_first_format);

    IF NOT is_first_format AND (indexed IS NULL OR has_only_numbers OR rarest > CASE WHEN lon IS NULL THEN affordable ELSE few END) THEN
        -- Tables of the first format lack this index. With scans ruled out, their cost would drown all other differences.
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
            most_nearest, places.search_filter(terms, places.search_tiles(lon, lat, 0.25)), most_kept
        ) INTO candidates USING coalesce(lon, 0), greatest(-89.999, least(89.999, coalesce(lat, 0)));
        PERFORM set_config('enable_seqscan', 'off', true);
        -- That index does not reach across the date line.
        is_settled := abs(coalesce(lon, 0)) < 179 AND 2 * wanted <= (
            SELECT count(*) FROM unnest(candidates) AS found WHERE members IS NULL OR found.words LIKE ANY (members)
        );
    END IF;

    first_level := CASE WHEN lon IS NULL THEN whole_area WHEN is_first_format THEN 1 WHEN rarest <= few THEN whole_area ELSE 2 END;
    FOR level IN first_level .. whole_area LOOP
        cell_size := (@cell_sizes)[level];
        EXIT WHEN is_settled OR (
            coalesce(cell_size, 360) > 1 AND NOT is_first_format
            AND coalesce(rarest, bearable + 1) > CASE WHEN candidates = '{}' THEN bearable ELSE affordable END
        );
        EXECUTE format(
            one_round,
            concat_ws(' AND ', 'true', indexed, CASE WHEN level < whole_area THEN format(has_key, places.search_ring(level, lon, lat)) END),
            CASE WHEN cell_size < 1 AND indexed IS NOT NULL THEN most_read ELSE most_read / 3 + affordable / 3 END,
            places.search_filter(terms, CASE WHEN number IS NOT NULL AND cell_size < 1 THEN places.search_tiles(lon, lat, 2 * cell_size) END),
            most_kept
        ) INTO batch USING lon, lat;
        candidates := candidates || batch;
        IF level = whole_area AND cardinality(batch) < most_kept AND number IS NULL AND rarest <= affordable THEN
            RETURN candidates;
        END IF;
        is_settled := CASE
            -- A nearer one could lie just outside the ring, unless enough are within the circle that it surely covers.
            WHEN members IS NOT NULL THEN wanted <= (
                SELECT count(*) FROM unnest(batch) AS found
                WHERE found.words LIKE ANY (members)
                    AND places.search_metres(found.lon, found.lat, lon, lat) < 111000 * cell_size * cosd(lat)
            )
            -- An address is meant to be one place.
            WHEN number IS NOT NULL AND cell_size >= 0.1 THEN candidates <> '{}'
            ELSE cardinality(batch) >= 2 * wanted
        END;
    END LOOP;

    IF number IS NOT NULL AND NOT is_first_format AND (candidates = '{}' OR has_only_numbers) THEN
        EXECUTE format(
            one_round, 'key = ANY (ARRAY(SELECT unnest($3)))', most_read, places.search_filter(terms, NULL), most_kept
        ) INTO batch USING lon, lat, ARRAY(
            SELECT unnest(keys) FROM (
                SELECT keys FROM unnest(places.search_tiles(lon, lat, 0.5)) AS near, LATERAL (
                    SELECT keys FROM places.search_numbers AS listed WHERE listed.number = number AND tile = near LIMIT 1
                ) AS listed
                UNION ALL
                SELECT keys FROM places.search_numbers AS listed WHERE listed.number = number
            ) AS nearest_first
            LIMIT most_nearest / 2
        );
        candidates := candidates || batch;
    END IF;

    EXECUTE format(
        one_round,
        concat_ws(
            ' AND ', format(has_key, ARRAY(SELECT DISTINCT '=' || length(name) || right(name, 2) FROM unnest(whole_names) AS name)),
            indexed, CASE WHEN lon IS NOT NULL AND candidates <> '{}' THEN format(has_key, places.search_ring(4, lon, lat)) END
        ),
        most_read / 3, 'replace(names, '' '', '''') LIKE ANY ($3)', most_kept
    ) INTO batch USING lon, lat, ARRAY(SELECT '%|' || name || '|%' FROM unnest(whole_names) AS name);
    RETURN candidates || batch;
END
$$;
