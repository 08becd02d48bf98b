SELECT to_jsonb(core) || to_jsonb(detail) || jsonb_build_object('geometry', ARRAY[ST_X(geometry), ST_Y(geometry)])
FROM {core} AS core
JOIN {detail} AS detail USING (id)
WHERE id = ANY(%(ids)s)
    AND int4range(core.valid_from, core.valid_to) @> %(generation)s::integer
    AND int4range(detail.valid_from, detail.valid_to) @> %(generation)s::integer
