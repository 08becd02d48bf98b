-- What people decided about what is served.
CREATE TABLE waypost.actions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    dataset text NOT NULL,
    action text NOT NULL CHECK (action IN ('approve', 'reject', 'rollback', 'pin', 'resume', 'drop')),
    generation integer,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    author text NOT NULL,
    note text NOT NULL,
    outcome text NOT NULL
);
CREATE INDEX ON waypost.actions (dataset, id);

-- The outputs that a rollback took back, until they are published again.
CREATE TABLE waypost.withdrawals (
    asset text NOT NULL,
    digest text NOT NULL,
    PRIMARY KEY (asset, digest)
);

-- The inputs that were last left by a rejection, and not by a rollback.
ALTER TABLE waypost.heads ADD COLUMN rejected text[] NOT NULL DEFAULT '{}';

ALTER TABLE waypost.runs
    ADD COLUMN held_because text[],
    ADD COLUMN answer text CHECK (answer IN ('approved', 'rejected'));

UPDATE waypost.runs
SET generation = held.id,
    held_because = ARRAY(SELECT message FROM waypost.findings WHERE generation = held.id AND level = 'error' ORDER BY id),
    answer = CASE WHEN published_at IS NOT NULL THEN 'approved' END
FROM waypost.generations AS held
WHERE runs.state = 'held'
    AND coalesce(held.id = runs.generation, held.run_id = runs.run_id AND dag_id IN (job, job || '_refresh'));

-- A rollback also undid the generations between, which were no longer kept.
WITH RECURSIVE standing (id) AS (
    SELECT generation FROM waypost.heads
    UNION
    SELECT predecessor FROM waypost.generations JOIN standing USING (id)
), undone (id, at) AS (
    SELECT predecessor, rolled_back_at FROM waypost.generations WHERE rolled_back_at IS NOT NULL
    UNION
    SELECT predecessor, at FROM waypost.generations JOIN undone USING (id)
    WHERE NOT EXISTS (SELECT FROM standing WHERE standing.id = undone.id)
)
UPDATE waypost.generations SET rolled_back_at = undone.at
FROM undone
WHERE generations.id = undone.id AND rolled_back_at IS NULL AND state = 'dropped'
    AND NOT EXISTS (SELECT FROM standing WHERE standing.id = undone.id);

WITH outputs AS (
    SELECT key AS asset, value ->> 'digest' AS digest, rolled_back_at
    FROM waypost.generations, jsonb_each(record -> 'outputs')
    WHERE published_at IS NOT NULL
)
INSERT INTO waypost.withdrawals
SELECT asset, digest FROM outputs GROUP BY asset, digest HAVING bool_and(rolled_back_at IS NOT NULL);
