-- Grouping integers first is several times quicker than grouping every id.
SELECT id
FROM fresh
WHERE hash(id) IN (SELECT hash(id) FROM fresh GROUP BY ALL HAVING count(*) > 1)
GROUP BY id
HAVING count(*) > 1
LIMIT 1
