INSERT INTO waypost.statistics (job, run_id, day, generation, computed_at, document)
VALUES (%(job)s, %(run_id)s, %(day)s, %(generation)s, %(computed_at)s, %(document)s)
ON CONFLICT (generation) DO UPDATE SET computed_at = excluded.computed_at, document = excluded.document
