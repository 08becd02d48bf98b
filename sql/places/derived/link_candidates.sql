-- The pairs of the places in `folded` and the features that share a key within its reach, with their names compared.
CREATE OR REPLACE TABLE sketches AS
SELECT
    number, is_settled, id, tile, lon, lat,
    name_words(names, brand) AS names,
    phone_ends(phones) AS phones,
    own_domains(bare_urls(websites)) AS domains
FROM folded;

CREATE OR REPLACE TABLE place_keys AS
SELECT number AS place, is_settled, key, tile, cell_at(cell_x(lon), cell_y(lat)) AS cell, lon, lat
FROM link_keys('sketches')
JOIN sketches USING (number);

CREATE OR REPLACE TABLE found AS
SELECT row_number() OVER () AS pair, *
FROM (
    SELECT DISTINCT place, number AS osm, metres(our_lat, our_lon, lat, lon) AS distance_m
    FROM (
        SELECT place, is_settled, ours.lat AS our_lat, ours.lon AS our_lon, theirs.*
        FROM place_keys AS ours JOIN osm_keys AS theirs USING (tile, key)
        WHERE theirs.cell IS NULL
        UNION ALL
        SELECT place, is_settled, ours.lat, ours.lon, theirs.*
        FROM place_keys AS ours JOIN osm_keys AS theirs USING (tile, cell, key)
    )
    -- The first test spares most of the trigonometry.
    WHERE CASE WHEN abs(our_lat - lat) * 111000 <= reach THEN metres(our_lat, our_lon, lat, lon) <= reach END
        AND (NOT is_settled OR number IN (FROM edited))
);

CREATE OR REPLACE VIEW found_names AS
SELECT pair, sketches.names AS our_names, osm_records.names AS their_names
FROM found
JOIN sketches ON sketches.number = place
JOIN osm_records ON osm_records.number = osm;

CREATE OR REPLACE TABLE candidates AS
SELECT place, id, tile, osm, distance_m, evidence.* EXCLUDE (pair)
FROM name_evidence('found_names') AS evidence
JOIN found USING (pair)
JOIN sketches ON number = place;
