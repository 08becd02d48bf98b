WHERE geometry && ST_MakeEnvelope(%(west)s, %(south)s, %(east)s, %(north)s, 4326)
    AND ST_X(geometry) BETWEEN %(west)s AND %(east)s AND ST_Y(geometry) BETWEEN %(south)s AND %(north)s
