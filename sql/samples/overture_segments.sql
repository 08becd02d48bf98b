SELECT
    place_id(number) AS id,
    geometry,
    box_of(lon, lat, east, north) AS bbox,
    version,
    mapped_sources(a, stamp) AS sources,
    'road' AS subtype,
    pick(['residential', 'service', 'track', 'primary'], b) AS class,
    CASE WHEN b % 2 = 0 OR naming > 0 THEN place_names('Weg ' || b % 1000 + naming) END AS names,
    [{connector_id: place_id(-number), "at": 0::DOUBLE}, {connector_id: place_id(-number - 1), "at": 1::DOUBLE}] AS connectors,
    CASE WHEN b % 5 = 0 OR addressing > 0 THEN [{max_speed: {value: 30 + 10 * addressing, unit: 'km/h'}}] END AS speed_limits
FROM (SELECT *, draw(number, 'a') AS a, draw(number, 'b') AS b FROM places)
