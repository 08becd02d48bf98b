SELECT id, ST_Distance(geometry::geography, ST_Point(%(lon)s::float8, %(lat)s::float8, 4326)::geography, false), vector
FROM (SELECT id, geometry, name, basic_category, categories FROM places.current {places} LIMIT %(limit)s) AS chosen
JOIN places_store.vectors
    ON key = md5(%(model)s || chr(31) || places.embedded_text(name, basic_category, categories))::uuid
