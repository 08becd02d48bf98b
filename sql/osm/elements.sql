-- An Overpass query with several `out` statements repeats elements. Keep the fullest copy.
-- Small row groups let every thread take a share of the relations, which are few but long.
COPY (
    FROM opl_lines(getvariable('opl'))
    QUALIFY row_number() OVER (PARTITION BY kind, id ORDER BY strlen(third) + strlen(tags) DESC, tags, third, fourth) = 1
) TO (getvariable('lines')) (FORMAT parquet, ROW_GROUP_SIZE 2048, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0);

CREATE VIEW osm_lines AS FROM read_parquet(getvariable('lines'));

CREATE TABLE osm_elements AS
SELECT
    kind, id,
    -- A way's centre travels as its node 0.
    try_cast(CASE kind WHEN 'n' THEN fourth[2:] WHEN 'w' THEN regexp_extract(third, 'n0x[-\d.]+y([-\d.]+)', 1) END AS DOUBLE)
        AS lat,
    try_cast(CASE kind WHEN 'n' THEN third[2:] WHEN 'w' THEN regexp_extract(third, 'n0x([-\d.]+)y', 1) END AS DOUBLE) AS lon,
    CASE WHEN list_unique(keys) = len(keys)
        THEN map(keys, list_transform(pairs, lambda pair: opl_text(split_part(pair, '=', 2))))
        ELSE reject('The OSM element ' || kind || id || ' has one tag twice.')
    END AS tags
FROM (
    SELECT *, list_transform(pairs, lambda pair: opl_text(split_part(pair, '=', 1))) AS keys
    FROM (SELECT *, opl_list(tags) AS pairs FROM osm_lines)
);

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
