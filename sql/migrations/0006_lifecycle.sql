ALTER TABLE waypost.generations
    DROP CONSTRAINT generations_state_check,
    ADD CHECK (state IN ('building', 'held', 'published', 'rolled_back', 'dropped')),
    ADD COLUMN attempt integer NOT NULL DEFAULT 0,
    ADD COLUMN inputs jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN plan jsonb NOT NULL DEFAULT '{}',
    ALTER record SET DEFAULT '{}';
CREATE INDEX ON waypost.generations (job, id) WHERE state <> 'dropped';

ALTER TABLE waypost.heads
    ADD COLUMN confirmed_at timestamptz,
    ADD COLUMN is_rolled_back boolean NOT NULL DEFAULT false,
    ADD COLUMN is_pinned boolean NOT NULL DEFAULT false,
    ADD COLUMN left_inputs jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN withheld text[] NOT NULL DEFAULT '{}',
    -- The last alert on being paused or overdue, so that each change is announced once.
    ADD COLUMN announced text NOT NULL DEFAULT 'recovered';

-- Unfinished generations start over, because their plans and receipts have another form.
UPDATE waypost.generations SET state = 'dropped' WHERE state = 'building';
DROP TABLE waypost.checkpoints;
-- One unit of one step, committed with its work.
CREATE TABLE waypost.checkpoints (
    generation integer NOT NULL REFERENCES waypost.generations,
    partition integer NOT NULL,
    name text NOT NULL,
    receipt json NOT NULL,
    PRIMARY KEY (generation, partition, name)
);

CREATE TABLE waypost.findings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    generation integer NOT NULL REFERENCES waypost.generations ON DELETE CASCADE,
    level text NOT NULL CHECK (level IN ('error', 'warning')),
    code text NOT NULL,
    message text NOT NULL,
    count bigint,
    examples text[] NOT NULL
);
CREATE INDEX ON waypost.findings (generation);

-- Publications that have yet to become Airflow asset events.
CREATE TABLE waypost.events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    dataset text NOT NULL,
    generation integer NOT NULL,
    cause text NOT NULL CHECK (cause IN ('run', 'approval', 'rollback'))
);

CREATE TABLE waypost.runs (
    dag_id text NOT NULL,
    run_id text NOT NULL,
    attempt integer NOT NULL,
    state text NOT NULL DEFAULT 'running' CHECK (state IN ('running', 'succeeded', 'failed', 'held')),
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    error text,
    branch text,
    reason text,
    explanation text,
    PRIMARY KEY (dag_id, run_id)
);
CREATE INDEX ON waypost.runs (dag_id, started_at);
CREATE INDEX ON waypost.runs (dag_id) WHERE state = 'running';

-- Copied from Airflow.
CREATE TABLE waypost.dags (
    dag_id text PRIMARY KEY,
    is_paused boolean NOT NULL,
    next_run_at timestamptz,
    activity text
);

ALTER TABLE waypost.pipeline_runs
    DROP CONSTRAINT pipeline_runs_state_check,
    ADD CHECK (state IN ('running', 'succeeded', 'failed', 'held')) NOT VALID;

-- Set once the next version is pruned, which would otherwise seem never to have come.
ALTER TABLE waypost.asset_versions ADD COLUMN superseded_at timestamptz;

CREATE VIEW waypost.named_blobs AS
SELECT digest FROM waypost.asset_versions
UNION ALL
SELECT jsonb_path_query(record, '$.outputs.*.digest') #>> '{}' FROM waypost.generations WHERE state <> 'dropped';

-- What the generations of stops and places were built from.
UPDATE waypost.generations
SET inputs = coalesce((SELECT jsonb_object_agg(key, value -> 'digest') FROM jsonb_each(record -> 'sources')), '{}') || CASE job
    WHEN 'stops' THEN jsonb_build_object('settings', record -> 'border_tolerance_metres')
    ELSE jsonb_build_object(
        'release', record -> 'release',
        'settings', (record #> '{derived,settings}') #- '{links,rules}' #- '{search,rules}'
            || jsonb_build_object('area', record -> 'area_fingerprint')
    )
END;

UPDATE waypost.generations
SET record = jsonb_set(record, '{facts,matches}', jsonb_build_object(
    'platforms', document #> '{summary,atlas_platforms}', 'matched', document #> '{summary,distinct_matched_atlas}'
))
FROM waypost.statistics
WHERE statistics.generation = id AND generations.job = 'stops' AND state <> 'dropped';

-- A rollback stands if nothing was published after it. One of places also holds back a release newer than the served.
UPDATE waypost.heads
SET (is_rolled_back, left_inputs, withheld, confirmed_at) = (is_last, left_values, names, now())
FROM (
    SELECT job, bool_or(is_last) AS is_last, jsonb_object_agg(key, found) AS left_values, array_agg(key) AS names
    FROM (
        SELECT heads.job, key, jsonb_agg(DISTINCT value) AS found, bool_or(undone.id > served.id) AS is_last
        FROM waypost.heads
        JOIN waypost.generations AS served ON served.id = heads.generation
        JOIN waypost.generations AS undone ON undone.job = heads.job AND undone.rolled_back_at IS NOT NULL,
            jsonb_each(undone.inputs)
        WHERE value IS DISTINCT FROM served.inputs -> key
            AND (undone.id > served.id OR (key = 'release' AND value #>> '{}' > served.inputs ->> key))
        GROUP BY 1, 2
    ) AS by_input
    GROUP BY job
) AS standing
WHERE standing.job = heads.job;
-- Its runs with nothing to do left no trace.
UPDATE waypost.heads SET confirmed_at = now() WHERE job = 'places';

-- The last five outputs of each schedule pipeline become generations, so that there is a way back at once.
INSERT INTO waypost.generations (job, run_id, state, planned_revision, inputs, record, created_at, published_at)
SELECT
    'feed_' || pipeline, dag_run_id, 'published', 0,
    inputs || jsonb_strip_nulls(jsonb_build_object('settings', definition)),
    jsonb_build_object('sources', sources, 'outputs', files, 'report', report, 'settings', definition),
    started_at, finished_at
FROM (
    SELECT *, row_number() OVER (PARTITION BY pipeline ORDER BY id DESC) AS nth
    FROM waypost.pipeline_runs
    WHERE id IN (
        SELECT max(id) FROM waypost.pipeline_runs
        WHERE state = 'succeeded' AND outputs ? ('out/' || pipeline) GROUP BY pipeline, outputs
    )
) AS runs
LEFT JOIN waypost.pipelines ON name = pipeline,
LATERAL (
    SELECT
        jsonb_object_agg(asset, coalesce(facts ->> 'fingerprint', digest)) AS inputs,
        jsonb_object_agg(asset, jsonb_build_object(
            'asset', asset, 'version', id, 'digest', digest, 'fingerprint', facts -> 'fingerprint'
        )) AS sources
    FROM waypost.asset_versions
    WHERE id IN (SELECT jsonb_path_query(slots, '$.*.* ? (@ != null)')::bigint)
) AS taken,
LATERAL (
    SELECT jsonb_object_agg(asset, jsonb_build_object('digest', digest, 'size', size)) AS files
    FROM waypost.asset_versions
    WHERE id IN (SELECT jsonb_path_query(outputs, '$.*')::bigint)
) AS made
WHERE nth <= 5 AND inputs IS NOT NULL AND files IS NOT NULL
ORDER BY runs.id;

INSERT INTO waypost.heads (job, generation, revision)
SELECT job, max(id), 1 FROM waypost.generations WHERE starts_with(job, 'feed_') GROUP BY job;
