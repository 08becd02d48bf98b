SELECT
    id, name, basic_category,
    nullif(concat_ws(', ', addresses -> 0 ->> 'freeform', addresses -> 0 ->> 'locality'), '') AS address,
    ST_X(geometry) AS lon, ST_Y(geometry) AS lat
FROM unnest(%s::text[]) WITH ORDINALITY AS wanted (id, rank)
JOIN places.current USING (id)
ORDER BY rank
