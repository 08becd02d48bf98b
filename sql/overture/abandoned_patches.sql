-- Generations after the head that wrote into its partitions: rolled back, given up or fallen back.
DELETE FROM waypost.generation_tables AS later
USING waypost.generation_tables AS served
WHERE served.generation = %(head)s
    AND later.generation > served.generation
    AND (later.name, later.stored_in) = (served.name, served.stored_in)
RETURNING later.name, later.stored_in
