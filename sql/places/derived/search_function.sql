CREATE OR REPLACE FUNCTION places.search_score(points float8, metres float8) RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN points / (1 + 0.1 * ln(1 + metres / 200));

CREATE OR REPLACE FUNCTION places.search(
    query text, lon double precision DEFAULT NULL, lat double precision DEFAULT NULL, max_results integer DEFAULT 10
) RETURNS TABLE (
    id text, name text, basic_category text, address text, geometry geometry, distance_m double precision, score double precision
) LANGUAGE plpgsql STABLE
-- Its many small lookups are all by index, and planning each anew would take longer than running it.
SET enable_seqscan = off SET jit = off SET max_parallel_workers_per_gather = 0 SET plan_cache_mode = force_generic_plan
SET search_path FROM CURRENT AS $$
#variable_conflict use_variable
DECLARE
    wanted CONSTANT integer := least(max_results, 100000);
    tokens text[] := ARRAY(SELECT left(token, 60) FROM unnest((string_to_array(places.fold(left(query, 300)), ' '))[:12]) AS token);
    terms jsonb;
    -- Without spaces: all that was typed, and that less its filler words.
    whole_names text[];
    members text[];
    word_points text;
    name_words text;
    best_ids text[];
    best_points float8[];
BEGIN
    IF abs(lon) > 180 OR abs(lat) > 90 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'places.search takes the longitude, then the latitude, in degrees';
    END IF;
    IF lon IS NULL OR lat IS NULL THEN
        SELECT NULL, NULL INTO lon, lat;
    END IF;
    IF tokens = '{}' THEN
        RETURN;
    END IF;
    terms := places.search_terms(tokens);
    SELECT
        ARRAY[string_agg(token, ''), string_agg(token, '') FILTER (WHERE is_required)],
        max(term.members),
        format('(%s) / %s', string_agg(CASE
            WHEN is_required THEN format(
                'CASE WHEN names LIKE ANY (%1$L) THEN 1 WHEN names LIKE ANY (%2$L) THEN 0.8 WHEN words LIKE ANY (%3$L) THEN 0.7'
                ' WHEN names LIKE ANY (%4$L) THEN 0.55 WHEN words LIKE ANY (%2$L) THEN 0.5 ELSE %5$s END',
                whole, partly, whole || category, misspelt, CASE WHEN number IS NULL THEN 0.35 ELSE 0.7 END
            )
            ELSE format('CASE WHEN names LIKE ANY (%1$L) THEN 0.2 WHEN words LIKE ANY (%1$L) THEN 0.14 ELSE 0.05 END', whole)
        END, ' + '), sum(CASE WHEN is_required THEN 1 ELSE 0.2 END)),
        string_agg(format('(names LIKE ANY (%L))::integer', whole || partly || misspelt), ' + ')
    INTO whole_names, members, word_points, name_words
    FROM jsonb_to_recordset(terms) AS term (
        token text, is_required boolean, number text, whole text[], partly text[], misspelt text[], category text[], members text[]
    );

    -- A document's position is a little off, so all are looked up whose exact one could put them among the best.
    EXECUTE format(
        $query$
        WITH scored AS MATERIALIZED (
            SELECT id, coalesce(places.search_metres(lon, lat, $2, $3), 0) AS metres, coalesce($7 * sqrt(1 + cosd($3) ^ 2), 0) AS error,
                CASE
                    -- Those of the category that was asked for score alike, which leaves the order to the distance.
                    WHEN words LIKE ANY ($5) AND ($4[1] = $4[2] OR strpos(replace(names, ' ', ''), '|' || $4[1] || '|') = 0) THEN 0.75
                    WHEN strpos(replace(names, ' ', ''), '|' || $4[1] || '|') > 0 THEN 1
                    WHEN strpos(replace(names, ' ', ''), '|' || $4[2] || '|') > 0 THEN 0.95
                    ELSE (
                        0.75 * %s + 0.15 * least(1, (%s)::float8 / greatest(1, cardinality(string_to_array(split_part(names, '|', 2), ' ')) - 2))
                    ) * CASE WHEN $5 IS NULL THEN 1 ELSE 0.6 END
                END::float8 AS points
            FROM (SELECT DISTINCT ON (id) * FROM unnest($1)) AS found
        )
        SELECT array_agg(id), array_agg(points) FROM (
            SELECT * FROM scored
            WHERE places.search_score(points, greatest(metres - error, 0)) >= coalesce((
                SELECT places.search_score(points, metres + error) FROM scored ORDER BY 1 DESC OFFSET greatest($6 - 1, 0) LIMIT 1
            ), 0)
            ORDER BY places.search_score(points, metres) DESC, id
            LIMIT $6 + CASE WHEN $2 IS NULL THEN 0 WHEN $5 IS NULL THEN 100 ELSE 300 END
        ) AS likely
        $query$,
        word_points, name_words
    ) INTO best_ids, best_points
    USING places.search_candidates(terms, whole_names, lon, lat, greatest(wanted, 10)), lon, lat, whole_names, members, wanted, 111195.0::float8 / 1024;

    RETURN QUERY
    SELECT
        best.id, place.name, place.basic_category,
        nullif(concat_ws(', ', place.addresses -> 0 ->> 'freeform', place.addresses -> 0 ->> 'locality'), ''),
        place.geometry::geometry, round(metres), round(points::numeric, 4)::float8
    FROM (
        SELECT likely.id, metres, places.search_score(likely.points, coalesce(metres, 0)) AS points
        FROM unnest(best_ids, best_points) AS likely (id, points), LATERAL (
            SELECT places.search_metres(ST_X(current.geometry), ST_Y(current.geometry), lon, lat) AS metres
            FROM places.current WHERE current.id = likely.id OFFSET 0
        ) AS exact
        ORDER BY 3 DESC, likely.id COLLATE "C"
        LIMIT wanted
    ) AS best
    JOIN LATERAL (
        SELECT current.name, current.basic_category, current.addresses, current.geometry
        FROM places.current WHERE current.id = best.id OFFSET 0
    ) AS place ON true
    ORDER BY points DESC, best.id COLLATE "C";
END
$$;
