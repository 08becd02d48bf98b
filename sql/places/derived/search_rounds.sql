-- Of at most `most_read` documents that an index has for `indexed`, the nearest that fit. `is_cut` if it had more.
CREATE OR REPLACE FUNCTION places.search_round(
    indexed text, fits text, most_read integer, most_kept integer, lon float8, lat float8,
    OUT batch places.search_documents[], OUT is_cut boolean
) LANGUAGE plpgsql STABLE
-- The planner cannot know how rare a word is among these, and a scan of all documents is never the quicker way.
SET enable_seqscan = off AS $$
BEGIN
    EXECUTE format(
        $round$
        SELECT ARRAY(SELECT found FROM unnest(fitting) AS found ORDER BY places.search_metres(lon, lat, $1, $2) LIMIT $4), hits = $3
        FROM (
            SELECT count(*) AS hits, array_agg(found::places.search_documents) FILTER (WHERE %s) AS fitting
            FROM (SELECT * FROM places.search_documents WHERE %s LIMIT $3) AS found
        ) AS read
        $round$,
        fits, indexed
    ) INTO batch, is_cut USING lon, lat, most_read, most_kept;
END
$$;

-- Those that fit among the documents nearest to a point.
CREATE OR REPLACE FUNCTION places.search_nearest(fits text, most_read integer, most_kept integer, lon float8, lat float8, OUT batch places.search_documents[])
LANGUAGE plpgsql STABLE
-- Tables of the first format lack this index. With scans ruled out, their cost would drown all other differences.
SET enable_seqscan = on AS $$
BEGIN
    EXECUTE format(
        $nearest$
        SELECT ARRAY(
            SELECT found::places.search_documents FROM (
                SELECT * FROM places.search_documents
                ORDER BY point(lon, degrees(asinh(tand(lat)))) <-> point($1, degrees(asinh(tand($2)))) LIMIT $3
            ) AS found
            WHERE %s LIMIT $4
        )
        $nearest$,
        fits
    ) INTO batch USING lon, greatest(-89.999, least(89.999, lat)), most_read, most_kept;
END
$$;

-- The keys of documents whose address has this number, those near the point first.
CREATE OR REPLACE FUNCTION places.search_numbered(typed text, lon float8, lat float8, most integer) RETURNS integer[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    found integer[] := ARRAY(
        SELECT unnest(keys) FROM unnest(places.search_tiles(lon, lat, 0.5)) AS near,
            LATERAL (SELECT keys FROM places.search_numbers WHERE number = typed AND tile = near LIMIT 1) AS listed
        LIMIT most
    );
BEGIN
    RETURN coalesce(nullif(found, '{}'), ARRAY(SELECT unnest(keys) FROM places.search_numbers WHERE number = typed LIMIT most));
END
$$;
