-- Ids of a feed that is new to the ledger, whose names belong to one that has just left.
SELECT vendors.feed, ledger.feed AS former, count(*) AS count
FROM work.ids
JOIN work.vendors USING (source)
JOIN work.ledger USING (kind, id)
WHERE is_current AND vendors.feed NOT IN (SELECT feed FROM work.ledger) AND ledger.feed NOT IN (SELECT feed FROM work.vendors)
GROUP BY ALL
ORDER BY ALL
