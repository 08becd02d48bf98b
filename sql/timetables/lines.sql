SELECT coalesce(ST_AsGeoJSON(ST_Collect(line), 5), '{{"type": "MultiLineString", "coordinates": []}}')
FROM (
    SELECT line, sum(ST_NPoints(line)) OVER (ORDER BY ST_Length(line) DESC ROWS UNBOUNDED PRECEDING) AS points
    FROM (SELECT DISTINCT (ST_Dump(ST_Simplify(geom, 0.0001))).geom AS line FROM {schema}.routes) AS parts
) AS longest_first
WHERE points < 200000
