SELECT getvariable('feeds')[source + 1] AS feed, named.kind, named.id, kept.id AS published_id
FROM (FROM work.renames UNION ALL SELECT source, kind, id, published_id FROM work.assigned WHERE published_id = id) AS named
LEFT JOIN ({kept}) AS kept ON (kept.kind, kept.id) = (named.kind, named.published_id)
WHERE list_contains(getvariable('kinds'), named.kind) AND kept.id IS DISTINCT FROM named.id
ORDER BY ALL
