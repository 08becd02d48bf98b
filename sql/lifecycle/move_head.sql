WITH outgoing AS (
    UPDATE waypost.generations SET left_in = pg_current_xact_id()
    WHERE id = (SELECT generation FROM waypost.heads WHERE job = %(job)s)
), told AS (
    INSERT INTO waypost.events (dataset, generation, cause) SELECT %(job)s, %(target)s, %(cause)s WHERE %(is_news)s
)
UPDATE waypost.heads SET generation = %(target)s, revision = revision + 1 WHERE job = %(job)s
