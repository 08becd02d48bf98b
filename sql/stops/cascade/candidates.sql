CREATE TABLE candidates AS
SELECT
    platform, target, distance, number, is_trio_side,
    list_contains(numbers, number) AS same_number,
    len(numbers) = 0 AS unnumbered,
    coalesce(list_contains(labels, label), false) AS same_label,
    label IS NOT NULL AND len(labels) > 0 AND NOT same_label AS other_label,
    coalesce(list_contains(own_names, name), false) AND distance <= getvariable('name_metres') AS has_name,
    -- The strongest thing that ties the two to one station.
    CASE
        WHEN same_number THEN 3
        WHEN list_contains(uic_names, name) THEN 2
        WHEN list_contains(names, name) THEN 1
        ELSE 0
    END AS tier
FROM (FROM near_targets UNION FROM same_number_targets UNION FROM same_label_targets UNION FROM same_name_targets)
JOIN seekers ON platform = left_id
JOIN targets ON target = right_id
-- Only its number ties a stop in the street to one on a railway, a quay or a lift. Buses and trams share poles.
WHERE same_number OR NOT modes_differ(seekers.modes | bits_if(seekers.modes & 3 > 0, 3), targets.modes);

-- A link locks both ends: `platform` stands for its duplicate group and `target` for its pair.
CREATE TABLE links (platform INTEGER, target INTEGER, match_type VARCHAR);

CREATE VIEW free AS
FROM candidates
WHERE platform NOT IN (SELECT platform FROM links) AND target NOT IN (SELECT target FROM links);

-- A name or a shared line does not take a node from a nearby free platform of the node's own number.
CREATE VIEW unclaimed AS
FROM free
WHERE same_number OR target NOT IN (SELECT target FROM free WHERE same_number AND distance <= 150);

-- Edges that a rule cannot link, but must weigh so as not to give a platform's own node to its neighbour.
CREATE MACRO is_rival(tier, distance, unnumbered, other_label) AS
    distance <= 50 AND (tier > 0 OR (unnumbered AND NOT other_label));
