-- The documents worth ranking, some of them twice. Each round reads a bounded number, however many places there are.
CREATE OR REPLACE FUNCTION places.search_candidates(terms jsonb, whole_names text[], lon float8, lat float8, wanted integer)
RETURNS places.search_documents[] LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_variable
DECLARE
    most_nearest CONSTANT integer := 800 + 2 * wanted;
    most_numbered CONSTANT integer := 400 + 2 * wanted;
    most_read CONSTANT integer := 2000 + 100 * wanted;
    -- Limits on how many places the rarest term has. The whole area is read for few at once, for several to fill the
    -- list up, and for many only if nothing else was found.
    few CONSTANT integer := 30 * wanted;
    several CONSTANT integer := 200 * wanted;
    many CONSTANT integer := 30000 + several;
    regional_level CONSTANT integer := 4;
    is_first_format CONSTANT boolean := (SELECT key IS NULL FROM places.search_documents LIMIT 1);
    fits_anywhere CONSTANT text := places.search_filter(terms, NULL);
    is_listed CONSTANT text := 'key = ANY (ARRAY(SELECT unnest(%L::integer[])))';
    members text[];
    most_kept integer;
    number text;
    has_only_numbers boolean;
    numbered integer[];
    asked record;
    without_typos record;
    round record;
    cell_size float8;
    candidates places.search_documents[] := '{}';
    is_settled boolean := false;
    is_cut boolean := false;
BEGIN
    SELECT
        max(term.members), bool_and(term.number IS NOT NULL),
        (array_agg(term.number ORDER BY length(term.number) DESC NULLS LAST))[1]
    INTO members, has_only_numbers, number
    FROM jsonb_to_recordset(terms) AS term (is_required boolean, members text[], number text) WHERE is_required;
    most_kept := CASE WHEN lon IS NULL THEN 500 WHEN members IS NOT NULL THEN 300 ELSE 100 END + 2 * wanted;
    asked := places.search_index_condition(terms, several / 2, true, is_first_format);

    IF asked.rarest <= few AND NOT (has_only_numbers OR is_first_format) THEN
        round := places.search_round(asked.condition, fits_anywhere, most_read, most_kept, lon, lat);
        IF cardinality(round.batch) < most_kept AND NOT round.is_cut THEN
            RETURN round.batch;
        END IF;
        candidates := round.batch;
        is_settled := true;
    -- A common word is settled by the nearest places. Without a point, any sample will do.
    ELSIF (asked.rarest > several OR has_only_numbers) AND NOT is_first_format THEN
        candidates := places.search_nearest(
            CASE WHEN number IS NULL THEN fits_anywhere ELSE places.search_filter(terms, places.search_tiles(lon, lat, 0.25)) END,
            most_nearest, most_kept, coalesce(lon, 0), coalesce(lat, 0)
        );
        -- Their index does not reach across the date line.
        is_settled := abs(coalesce(lon, 0)) < 179 AND 2 * wanted <= (
            SELECT count(*) FROM unnest(candidates) AS found WHERE members IS NULL OR found.words LIKE ANY (members)
        );
        -- In a crowd they may all lie closer together than a document's position tells.
        is_cut := is_settled AND members IS NOT NULL AND cardinality(candidates) < most_kept AND (
            SELECT max(metres) - (array_agg(metres ORDER BY metres))[wanted] < 300
            FROM unnest(candidates) AS found, places.search_metres(found.lon, found.lat, lon, lat) AS metres
        );
    END IF;

    -- A number that few addresses around have is the quickest way to them. An address is meant to be one place.
    IF number IS NOT NULL AND (asked.rarest > several OR has_only_numbers) AND NOT (is_settled OR is_first_format) THEN
        numbered := places.search_numbered(number, lon, lat, most_numbered);
        IF cardinality(numbered) < most_numbered OR has_only_numbers THEN
            round := places.search_round(format(is_listed, numbered), fits_anywhere, most_read, most_kept, lon, lat);
            candidates := candidates || round.batch;
            numbered := NULL;
            is_settled := NOT has_only_numbers AND EXISTS (
                SELECT FROM unnest(round.batch) AS found WHERE places.search_metres(found.lon, found.lat, lon, lat) < 30000
            );
        END IF;
    END IF;

    -- Rings around the point, each five times as wide as the one before.
    FOR level IN CASE WHEN is_first_format THEN 1 WHEN asked.rarest <= several THEN regional_level ELSE 2 END .. cardinality(@cell_sizes) LOOP
        EXIT WHEN is_settled OR is_cut OR lon IS NULL OR (
            level > regional_level AND NOT is_first_format AND (asked.rarest > many OR (members IS NULL AND candidates <> '{}'))
        );
        cell_size := (@cell_sizes)[level];
        round := places.search_round(
            -- The index skips ahead only by the conditions before the first that fails, so the ring must lead.
            concat_ws(' AND ', places.search_has_key(places.search_ring(level, lon, lat)), asked.condition),
            CASE WHEN number IS NULL OR level > regional_level THEN fits_anywhere
                ELSE places.search_filter(terms, places.search_tiles(lon, lat, 2 * cell_size)) END,
            most_read, most_kept, lon, lat
        );
        candidates := candidates || round.batch;
        is_cut := round.is_cut;
        is_settled := CASE
            -- A nearer one could lie just outside the ring, unless enough are within the circle that it surely covers.
            WHEN members IS NOT NULL THEN wanted <= (
                SELECT count(*) FROM unnest(round.batch) AS found
                WHERE found.words LIKE ANY (members)
                    AND places.search_metres(found.lon, found.lat, lon, lat) < 111000 * cell_size * cosd(lat)
            )
            WHEN number IS NOT NULL AND cell_size >= 0.1 THEN candidates <> '{}'
            ELSE cardinality(round.batch) >= CASE WHEN cell_size < 0.1 THEN 2 * wanted ELSE wanted END
        END;
    END LOOP;

    -- A round that was cut short may lack the nearest of a category, which is then common enough to be met on the way.
    IF is_cut AND members IS NOT NULL AND NOT is_first_format THEN
        candidates := candidates || places.search_nearest(fits_anywhere, most_read, most_kept, lon, lat);
    END IF;

    IF numbered IS NOT NULL AND cardinality(candidates) < wanted THEN
        candidates := candidates || (places.search_round(format(is_listed, numbered), fits_anywhere, most_read, most_kept, lon, lat)).batch;
    END IF;

    -- The whole area, where a typo is followed up only if nothing else is found.
    IF NOT (is_settled OR is_cut) THEN
        without_typos := places.search_index_condition(terms, several / 2, false, is_first_format);
        IF is_first_format OR without_typos.rarest <= (CASE WHEN candidates = '{}' OR lon IS NULL THEN many ELSE several / 2 END) THEN
            round := places.search_round(without_typos.condition, fits_anywhere, several, most_kept, lon, lat);
            candidates := candidates || round.batch;
            IF cardinality(round.batch) BETWEEN 1 AND most_kept - 1 AND NOT round.is_cut AND number IS NULL THEN
                RETURN candidates;
            END IF;
        END IF;
        IF candidates = '{}' AND asked.condition <> without_typos.condition AND asked.rarest <= many THEN
            candidates := (places.search_round(asked.condition, fits_anywhere, several, most_kept, lon, lat)).batch;
        END IF;
    END IF;

    -- A place with exactly this name may lie beyond all the others that were kept.
    round := places.search_round(
        concat_ws(
            ' AND ', places.search_has_key(ARRAY(SELECT DISTINCT '=' || length(name) || right(name, 2) FROM unnest(whole_names) AS name)),
            CASE WHEN lon IS NOT NULL AND (is_settled OR is_cut OR asked.rarest > many)
                THEN places.search_has_key(places.search_ring(regional_level, lon, lat)) END,
            asked.condition
        ),
        format('replace(names, '' '', '''') LIKE ANY (%L)', ARRAY(SELECT '%|' || name || '|%' FROM unnest(whole_names) AS name)),
        several, most_kept, lon, lat
    );
    RETURN candidates || round.batch;
END
$$;
