-- ATLAS as a source of the shared score. Its lines are route tokens, which have a direction.
CREATE VIEW score_stops AS
SELECT platform AS stop, lat, lon, name, label, seekers.modes, coalesce(tokens, []) AS lines, 0 AS east, 0 AS north,
    NULL::DOUBLE AS road_east, NULL::DOUBLE AS road_north, NULL::DOUBLE AS left_of_road
FROM seekers
LEFT JOIN platform_evidence ON representative = platform;

CREATE VIEW score_objects AS
SELECT
    target AS object, lat, lon, 0 AS extent, kind, labels, modes, list_distinct(own_names || names || uic_names) AS names,
    coalesce(tokens, []) AS lines, 0 AS east, 0 AS north
FROM targets
LEFT JOIN target_evidence USING (target);

CREATE TABLE scores (platform INTEGER, target INTEGER, log_odds DOUBLE);

-- What the distance stages choose from.
CREATE VIEW scored AS FROM free JOIN scores USING (platform, target);

CREATE VIEW shared_links AS
FROM candidates SEMI JOIN (FROM links QUALIFY count(*) OVER (PARTITION BY target) > 1) USING (platform, target);
