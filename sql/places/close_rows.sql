UPDATE {partition} AS stored
SET valid_to = %(generation)s
FROM outdated
WHERE stored.id = outdated.id AND stored.hash = outdated.hash AND valid_to IS NULL AND valid_from < %(generation)s
