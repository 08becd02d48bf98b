SELECT id, name, basic_category, ST_X(geometry), ST_Y(geometry), vector
FROM places.current
JOIN places_store.vectors
    ON key = md5(%(model)s || chr(31) || places.embedded_text(name, basic_category, categories))::uuid
WHERE geometry && ST_MakeEnvelope(%(west)s, %(south)s, %(east)s, %(north)s, 4326)
    AND ST_X(geometry) BETWEEN %(west)s AND %(east)s AND ST_Y(geometry) BETWEEN %(south)s AND %(north)s
LIMIT %(limit)s
