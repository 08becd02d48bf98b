SET LOCAL maintenance_work_mem = '256MB';
-- Whole tables and indexes are built in parallel instead.
SET LOCAL max_parallel_maintenance_workers = 0;
SET LOCAL default_statistics_target = 25;
SET LOCAL work_mem = '128MB';
SET LOCAL jit = off;
