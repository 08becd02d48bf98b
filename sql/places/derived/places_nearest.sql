ORDER BY geometry <-> ST_Point(%(lon)s::float8, %(lat)s::float8, 4326)
