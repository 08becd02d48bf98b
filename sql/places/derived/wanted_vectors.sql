WITH texts AS MATERIALIZED (
    SELECT md5(%(model)s || chr(31) || text)::uuid AS key, text
    FROM (
        SELECT DISTINCT places.embedded_text(name, basic_category, categories::json) COLLATE "C" AS text
        FROM {features}
        WHERE int4range(valid_from, valid_to) @> %(generation)s::integer
    ) AS found
    WHERE text IS NOT NULL
), wanted AS (
    -- Texts of one length need no padding when they are embedded together.
    INSERT INTO places_store.wanted_vectors
    SELECT row_number() OVER (ORDER BY length(text)), key, text
    FROM texts
    WHERE NOT EXISTS (SELECT FROM places_store.vectors WHERE vectors.key = texts.key)
    RETURNING 1
)
SELECT (SELECT count(*) FROM wanted), (SELECT count(*) FROM texts)
