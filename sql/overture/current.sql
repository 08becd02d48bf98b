SELECT id, geometry, {columns}
FROM {features} AS stored
WHERE generation = (SELECT (stored_in ->> 'features')::integer {head})
    -- Written so that the planner expects nearly every row to pass, as they do.
    AND (int4range(valid_from, valid_to) @> (SELECT generation {head}))::integer <> 0
