SET LOCAL maintenance_work_mem = '256MB';
-- The tables themselves load in parallel.
SET LOCAL max_parallel_maintenance_workers = 0;
SET LOCAL default_statistics_target = 25;

-- The check lets ATTACH PARTITION skip its scan.
CREATE TABLE {partition} (LIKE {parent} INCLUDING GENERATED, CHECK (generation = {generation}));
ALTER TABLE {partition} ALTER generation SET DEFAULT {generation}
