INSERT INTO waypost.statistics (job, run_id, day, computed_at, document)
VALUES (%(job)s, %(run_id)s, %(day)s, %(computed_at)s, %(document)s)
ON CONFLICT (job, day) WHERE generation IS NULL
DO UPDATE SET run_id = excluded.run_id, computed_at = excluded.computed_at, document = excluded.document
