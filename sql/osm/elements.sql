-- An Overpass query with several `out` statements repeats elements. Keep the fullest copy.
CREATE TABLE osm_lines AS
FROM opl_lines(getvariable('opl'))
QUALIFY row_number() OVER (PARTITION BY kind, id ORDER BY strlen(third) + strlen(tags) DESC, tags, third, fourth) = 1;

CREATE TABLE osm_elements AS
WITH pairs AS (
    SELECT kind, id, unnest(opl_list(tags)) AS pair FROM osm_lines
), tags AS (
    SELECT kind, id, opl_text(split_part(pair, '=', 1)) AS key, min(opl_text(split_part(pair, '=', 2))) AS value
    FROM pairs
    GROUP BY ALL
), tag_maps AS (
    SELECT kind, id, map(list(key), list(value)) AS tags FROM tags GROUP BY ALL
), positions AS (
    SELECT kind, id, third[2:] AS lon, fourth[2:] AS lat FROM osm_lines WHERE kind = 'n'
    UNION ALL
    -- The centre travels as node 0.
    SELECT kind, id, regexp_extract(third, 'n0x([-\d.]+)y', 1), regexp_extract(third, 'n0x[-\d.]+y([-\d.]+)', 1)
    FROM osm_lines
    WHERE kind = 'w'
)
SELECT kind, id, try_cast(lat AS DOUBLE) AS lat, try_cast(lon AS DOUBLE) AS lon, tags
FROM tag_maps
LEFT JOIN positions USING (kind, id);

CREATE VIEW osm_way_nodes AS
SELECT DISTINCT id AS way_id, split_part(node[2:], 'x', 1)::BIGINT AS node_id
FROM (
    SELECT id, unnest(opl_list(third)) AS node
    FROM osm_lines
    SEMI JOIN (FROM osm_elements WHERE kind = 'w' AND lat IS NULL) USING (kind, id)
);

CREATE VIEW osm_members AS
SELECT
    id AS relation_id,
    (position - 1)::INTEGER AS sequence,
    member[1] AS kind,
    split_part(member, '@', 1)[2:]::BIGINT AS id,
    opl_text(split_part(member, '@', 2)) AS role
FROM (
    SELECT id, unnest(members) AS member, unnest(range(1, len(members) + 1)) AS position
    FROM (SELECT id, opl_list(third) AS members FROM osm_lines WHERE kind = 'r')
);
