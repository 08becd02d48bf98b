INSERT INTO waypost.generation_tables
SELECT %(generation)s, name, stored_in, row_count
FROM waypost.generation_tables
WHERE generation = %(predecessor)s AND name = ANY(%(names)s)
ON CONFLICT DO NOTHING
