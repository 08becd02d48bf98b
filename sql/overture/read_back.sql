SELECT to_jsonb(shown)
FROM {features} AS stored, LATERAL (SELECT id, encode(ST_AsBinary(geometry, 'NDR'), 'hex') AS geometry, {columns}) AS shown
WHERE stored.id = ANY({ids}) AND int4range(valid_from, valid_to) @> {generation}
