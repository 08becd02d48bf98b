-- A platform label as GTFS and ATLAS are compared. Old feeds number unlabelled bus kerbs from 10000.
CREATE MACRO normalised_label(label) AS
    CASE trim(label)
        WHEN '10000' THEN '1'
        WHEN '10001' THEN '2'
        ELSE nullif(coalesce(nullif(ltrim(trim(label), '0'), ''), trim(label)), '')
    END;

-- ATLAS drops the space after the comma in long names.
CREATE MACRO name_key(name) AS replace(nfc_normalize(cell_text(replace(name, chr(160), ' '))), ', ', ',');

CREATE MACRO operator_alias(name) AS
    CASE
        WHEN name IN ('CFF', 'FFS', 'SBB CFF FFS') THEN 'SBB'
        WHEN name = 'Stadtbus Winterthur' THEN 'SBW'
        WHEN name = 'Compagnie générale de navigation sur le lac Léman (CGN)' THEN 'CGN'
        ELSE name
    END;

-- `TPF Auto` is a branch of `TPF`.
CREATE MACRO operator_words(name) AS regexp_split_to_array(lower(operator_alias(name)), '[\s/-]+');
CREATE MACRO starts_alike(a, b) AS a[:len(b)] = b[:len(a)];
CREATE MACRO names_operator(tag, official) AS
    list_bool_or([starts_alike(operator_words(one), operator_words(official)) FOR one IN tag_values(tag)]);

CREATE MACRO normalised_route_id(route_id) AS regexp_replace(route_id, '-j\d+', '-jXX', 'g');

CREATE MACRO direction_label(first_name, last_name) AS first_name || ' -> ' || last_name;
CREATE MACRO direction_key(label) AS CASE WHEN label IS NOT NULL THEN hash(name_key(label)) END;

-- An edge's weight for the optimal assignment: one link of a tier outweighs many of the tier below, any link
-- outweighs the distances, and the distances decide the rest.
CREATE MACRO link_weight(tier, distance) AS (1e7 * 50 ** tier - round(distance * 1000))::BIGINT;
CREATE MACRO score_weight(tier, log_odds) AS link_weight(tier, -10 * log_odds);

-- A route id with a direction, in raw and normalised form, as integers. An unknown direction counts as both.
CREATE MACRO route_tokens(route_id, direction_id) AS flatten(list_transform(
    CASE WHEN direction_id IS NULL THEN [0, 1] ELSE [direction_id] END,
    lambda direction: [hash(route_id || '/' || direction), hash(normalised_route_id(route_id) || '/' || direction)]
));

-- Real duplicates come in twos and threes. Pairing each of thousands with all the others would take gigabytes.
CREATE MACRO most_twins() AS 100;
