CREATE TABLE kept_stops AS
FROM gtfs_stops SEMI JOIN inside_border ON lat = stop_lat AND lon = stop_lon;

SELECT reject('No Swiss GTFS stop lies inside the border. Is the border Switzerland''s?') WHERE NOT EXISTS (FROM kept_stops);

CREATE TABLE assignments (stop INTEGER, platform INTEGER, method VARCHAR, confidence DOUBLE, distance DOUBLE);
CREATE VIEW unresolved_stops AS FROM kept_stops ANTI JOIN assignments USING (stop);

-- A feed cut down to the standard columns still has the SLOID in its stop_id.
INSERT INTO assignments
SELECT stop, platform, 'original_stop_id', 1.0, NULL
FROM unresolved_stops
JOIN platforms ON sloid = coalesce(original_stop_id, regexp_replace(stop_id, '^.*_gen:(.*)_pf:.*$', '\1'));

INSERT INTO assignments
SELECT stop, platform, 'uic_platform', 0.95, NULL
FROM unresolved_stops
JOIN (
    SELECT number, normalised_label(designation) AS label, unnest(max(platform, most_twins())) AS platform
    FROM platforms
    GROUP BY number, label
) ON number = uic_number AND label = normalized_local_ref;
