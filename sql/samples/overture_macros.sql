CREATE MACRO draw(number, salt) AS (md5_number_lower(number || salt) >> 12)::BIGINT;
CREATE MACRO pick(options, draw) AS options[1 + draw % len(options)];
CREATE MACRO place_id(number) AS md5(number::VARCHAR)::UUID::VARCHAR;

-- Overture rounds the box outwards to single precision.
CREATE MACRO below(x) AS CASE WHEN x::FLOAT <= x THEN x::FLOAT ELSE nextafter(x::FLOAT, -999::FLOAT) END::DOUBLE;
CREATE MACRO above(x) AS CASE WHEN x::FLOAT >= x THEN x::FLOAT ELSE nextafter(x::FLOAT, 999::FLOAT) END::DOUBLE;
CREATE MACRO place_box(lon, lat) AS {xmin: below(lon), xmax: above(lon), ymin: below(lat), ymax: above(lat)};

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
