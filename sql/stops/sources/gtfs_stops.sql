CREATE MACRO numeric_head(id) AS nullif(regexp_extract(id, '^(\d+)(:|$)', 1), '');
CREATE MACRO numeric_label(id) AS nullif(regexp_extract(id, '^\d+:[^:]*:(.*)$', 1), '');
CREATE MACRO parent_number(id) AS nullif(regexp_extract(id, '^(?:Parent)?(\d{7})(P$|$|_gen:)', 1), '');
-- Swiss stations drop the 85 and leading zeros in their SLOID; foreign ones keep all seven digits.
CREATE MACRO sloid_number(id) AS list_transform(
    [try_cast(regexp_extract(id, 'ch:1:sloid:(\d{1,7})', 1) AS INTEGER)],
    lambda short: (short + CASE WHEN short < 100000 THEN 8500000 ELSE 0 END)::VARCHAR
)[1];

CREATE TABLE gtfs_stops AS
SELECT
    (row_number() OVER (ORDER BY stop_id))::INTEGER AS stop,
    *,
    normalised_label(coalesce(local_ref, platform_code)) AS normalized_local_ref
FROM (
    SELECT DISTINCT
        stop_id, stop_code, stop_name,
        degrees_within(stop_lat, 90, 'GTFS stop_lat of ' || stop_id) AS stop_lat,
        degrees_within(stop_lon, 180, 'GTFS stop_lon of ' || stop_id) AS stop_lon,
        platform_code, original_stop_id,
        coalesce(try_cast(location_type AS INTEGER), 0) AS location_type,
        parent_station,
        coalesce(
            numeric_head(whole_number(didok)), numeric_head(original_stop_id), numeric_head(stop_id),
            parent_number(stop_id), sloid_number(original_stop_id), sloid_number(stop_id), stop_code
        ) AS uic_number,
        coalesce(numeric_label(original_stop_id), numeric_label(stop_id)) AS local_ref
    FROM stops_txt
    WHERE stop_id IS NOT NULL
)
WHERE starts_with(uic_number, '85') OR starts_with(original_stop_id, '85') OR starts_with(stop_id, '85');

SELECT reject('GTFS stops.txt has different rows for the stop_id ' || stop_id || '.')
FROM gtfs_stops
GROUP BY stop_id
HAVING count(*) > 1;

SELECT reject('The GTFS feed has no Swiss stop: no didok, original_stop_id or stop_id starts with 85. For another feed, use `[matching.name]`.')
WHERE NOT EXISTS (FROM gtfs_stops);
