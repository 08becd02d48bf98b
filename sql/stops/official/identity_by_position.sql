CREATE TABLE proximity AS
SELECT
    left_id AS stop, right_id AS platform, distance,
    count(*) OVER (PARTITION BY left_id) > 1 AS stop_conflicts,
    count(*) OVER (PARTITION BY right_id) > 1 AS platform_conflicts
FROM coinciding;

INSERT INTO assignments
SELECT stop, platform, 'coordinate_proximity', 0.85, distance
FROM proximity
WHERE NOT stop_conflicts AND NOT platform_conflicts;

INSERT INTO assignments
SELECT stop, platform, 'unique_number', 0.6, NULL
FROM unresolved_stops
JOIN (SELECT number, min(platform) AS platform FROM platforms GROUP BY number HAVING count(*) = 1) ON number = uic_number;

CREATE TABLE resolved_stops AS
SELECT kept_stops.*, sloid, lat AS atlas_lat, lon AS atlas_lon, method, confidence, distance
FROM kept_stops
LEFT JOIN (FROM assignments QUALIFY platform = max(platform) OVER (PARTITION BY stop)) USING (stop)
LEFT JOIN platforms USING (platform);

CREATE VIEW gtfs_stops_raw AS SELECT * EXCLUDE (stop) FROM kept_stops;

CREATE VIEW gtfs_stop_identity_resolution AS
SELECT
    row_number() OVER (ORDER BY stop) AS id,
    stop_id,
    location_type AS source_location_type,
    CASE
        WHEN location_type = 1 THEN 'station'
        WHEN normalized_local_ref IS NOT NULL THEN 'platform'
        WHEN parent_station IS NOT NULL THEN 'child_stop'
        ELSE 'stop'
    END AS identity_level,
    sloid AS resolved_sloid,
    coalesce(method, 'unmatched') AS resolution_method,
    coalesce(confidence, 0) AS confidence,
    distance AS distance_m,
    stop_lat AS gtfs_stop_lat,
    stop_lon AS gtfs_stop_lon,
    atlas_lat,
    atlas_lon,
    to_json({original_stop_id: original_stop_id, platform_code: platform_code, parent_station: parent_station})::VARCHAR
        AS details_json
FROM resolved_stops;
