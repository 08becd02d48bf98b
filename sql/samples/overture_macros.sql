CREATE MACRO draw(number, salt) AS (md5_number_lower(number || salt) >> 12)::BIGINT;
CREATE MACRO pick(options, draw) AS options[1 + draw % len(options)];
CREATE MACRO place_id(number) AS md5(number::VARCHAR)::UUID::VARCHAR;

-- Overture rounds the box outwards to single precision.
CREATE MACRO below(x) AS CASE WHEN x::FLOAT <= x THEN x::FLOAT ELSE nextafter(x::FLOAT, -999::FLOAT) END::DOUBLE;
CREATE MACRO above(x) AS CASE WHEN x::FLOAT >= x THEN x::FLOAT ELSE nextafter(x::FLOAT, 999::FLOAT) END::DOUBLE;
CREATE MACRO box_of(west, south, east, north) AS {xmin: below(west), xmax: above(east), ymin: below(south), ymax: above(north)};

CREATE MACRO place_names(name) AS {
    "primary": name::VARCHAR,
    common: NULL::MAP(VARCHAR, VARCHAR),
    rules: NULL::STRUCT(
        variant VARCHAR, language VARCHAR, perspectives STRUCT(mode VARCHAR, countries VARCHAR[]), value VARCHAR,
        "between" DOUBLE[], side VARCHAR
    )[]
};

CREATE MACRO place_source(property, dataset, license, record_id, update_time, confidence) AS {
    property: property, dataset: dataset, license: license, record_id: record_id::VARCHAR, update_time: update_time,
    confidence: confidence::DOUBLE, "between": NULL::DOUBLE[], provider: lower(dataset), resource: 'places',
    version: update_time[:10]
};

-- A feature that was traced from imagery has no time of its own.
CREATE MACRO mapped_sources(draw, stamp) AS [CASE WHEN draw % 3 = 0
    THEN place_source('', 'OpenStreetMap', 'ODbL-1.0', 'w' || draw % 999999937 || '@1', strftime(make_timestamp(1300000000000000 + draw % 470000000 * 1000000), '%Y-%m-%dT%H:%M:%S.000Z'), NULL)
    ELSE place_source('', 'Microsoft ML Buildings', 'ODbL-1.0', NULL, (DATE '2026-01-07' + stamp * 30) || 'T00:00:00.000Z', NULL)
END];
