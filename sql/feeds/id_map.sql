CREATE TABLE work.id_map AS
SELECT getvariable('feeds')[source + 1] AS feed, named.kind, named.id, kept.id AS published_id
FROM (
    FROM work.published
    UNION ALL
    SELECT source, kind, id, new_id FROM work.renames WHERE is_inherited
) AS named
LEFT JOIN work.kept ON (kept.kind, kept.id) = (named.kind, named.published_id)
WHERE list_contains(getvariable('kinds'), named.kind) AND kept.id IS DISTINCT FROM named.id
ORDER BY ALL;
