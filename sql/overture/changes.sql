-- Worked out when it is read, so a refresh pays nothing for it. Where both releases share a table, only the rows
-- that a patch wrote or closed are compared.
WITH new AS NOT MATERIALIZED (
    SELECT * FROM {features}
    WHERE generation = (SELECT (stored_in ->> 'features')::integer {head})
        AND (int4range(valid_from, valid_to) @> (SELECT generation {head})
            AND valid_from > (SELECT coalesce(old_generation, 0) {head}))::integer <> 0
), old AS NOT MATERIALIZED (
    SELECT * FROM {features}
    WHERE generation = (SELECT old_stored_in {head})
        AND (int4range(valid_from, valid_to) @> (SELECT old_generation {head})
            AND (valid_to <= (SELECT generation {head})
                OR (SELECT old_stored_in <> (stored_in ->> 'features')::integer {head})))::integer <> 0
)
SELECT
    id, change, columns,
    (
        SELECT jsonb_object_agg(key, value)
        FROM (SELECT (stored).*) AS stored,
            LATERAL (SELECT ST_AsGeoJSON(geometry, 20)::json AS geometry, {old_columns}) AS shown,
            jsonb_each(
                coalesce((SELECT jsonb_object_agg(name, NULL) FROM unnest(columns) AS listed (name)), '{{}}')
                || coalesce(stored.extra::jsonb, '{{}}') || to_jsonb(shown)
            )
        WHERE change = 'removed' OR key = ANY(columns)
    ) AS old,
    (stored).geometry AS old_geometry,
    (SELECT label {head}) AS release,
    (SELECT old_label {head}) AS predecessor
FROM (
    SELECT new.id, CASE WHEN old.id IS NULL THEN 'added' ELSE 'changed' END AS change, columns, old AS stored
    FROM new
    LEFT JOIN old ON old.id = new.id,
    LATERAL (
        SELECT CASE WHEN old.id IS NOT NULL THEN array_remove(ARRAY[{differing}], NULL) || CASE
            WHEN new.extra IS DISTINCT FROM old.extra THEN ARRAY(
                SELECT key FROM jsonb_each(new.extra::jsonb) AS ours FULL JOIN jsonb_each(old.extra::jsonb) AS theirs USING (key)
                WHERE nullif(ours.value, 'null') IS DISTINCT FROM nullif(theirs.value, 'null') ORDER BY key
            )
        END END AS columns
        OFFSET 0
    ) AS compared
    WHERE old.id IS NULL OR (new.hash <> old.hash AND columns <> '{{}}')
    UNION ALL
    SELECT old.id, 'removed', NULL, old FROM old WHERE NOT EXISTS (SELECT FROM new WHERE new.id = old.id)
) AS found
