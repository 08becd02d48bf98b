-- A schedule run's diff against what was served. As `json`, it keeps its order.
ALTER TABLE waypost.pipeline_runs ADD COLUMN changes json;
