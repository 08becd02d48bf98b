CREATE OR REPLACE VIEW places.current AS
SELECT
    core.id, geometry, name,
    (SELECT label FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1) AS release,
    names, basic_category, taxonomy, categories, operating_status, confidence, websites, emails, socials, phones,
    brand, addresses, sources, version, bbox, 'places'::text AS theme, 'place'::text AS type, extra{added}
FROM places_store.core
-- An aggregate-free DISTINCT ON proves that there is one row, so a query that needs no detail skips this join.
LEFT JOIN LATERAL (
    SELECT DISTINCT ON (id) *
    FROM places_store.detail
    WHERE id = core.id
        AND generation = (SELECT (stored_in ->> 'detail')::integer FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1)
        AND (int4range(valid_from, valid_to) @> (SELECT generation FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1))::integer <> 0
) AS detail ON detail.id = core.id
WHERE core.generation = (SELECT (stored_in ->> 'core')::integer FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1)
    -- Written so that the planner expects nearly every row to pass, as they do.
    AND (int4range(core.valid_from, core.valid_to) @> (SELECT generation FROM places_store.head WHERE serving ORDER BY generation DESC LIMIT 1))::integer <> 0
