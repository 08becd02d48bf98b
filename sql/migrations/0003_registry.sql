-- What was learnt from the bytes: a fingerprint, warnings, a realtime header's timestamp.
ALTER TABLE waypost.asset_versions ADD COLUMN facts jsonb NOT NULL DEFAULT '{}';
CREATE INDEX ON waypost.asset_versions (digest);

ALTER TABLE waypost.fetches
    DROP CONSTRAINT fetches_version_fkey,
    ADD FOREIGN KEY (version) REFERENCES waypost.asset_versions ON DELETE CASCADE;
CREATE INDEX ON waypost.fetches (version);
CREATE INDEX ON waypost.fetches (asset, id) WHERE version IS NOT NULL;

-- The staleness that was last announced, so that each change is announced once.
ALTER TABLE waypost.assets ADD COLUMN announced_stale boolean NOT NULL DEFAULT false;

-- Known bytes cost only their hash.
CREATE TABLE waypost.inspections (
    digest text NOT NULL,
    rules text NOT NULL,
    facts jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (digest, rules)
);

-- Retry-After, which holds for every asset that shares the connection or, without one, the URL.
CREATE TABLE waypost.pauses (
    scope text PRIMARY KEY,
    until timestamptz NOT NULL
);

CREATE TABLE waypost.pipelines (
    name text PRIMARY KEY,
    -- A hash of the settings that the host last saw.
    definition text NOT NULL
);

-- A pipeline's open window is its rows here. They commit with their version, and go with the run that covers them.
CREATE TABLE waypost.arrivals (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline text NOT NULL,
    -- An asset's key, '@timer' or '@configuration'.
    cause text NOT NULL,
    at timestamptz NOT NULL DEFAULT clock_timestamp()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);

CREATE TABLE waypost.pipeline_runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline text NOT NULL,
    dag_run_id text,
    state text NOT NULL DEFAULT 'running' CHECK (state IN ('running', 'succeeded', 'failed')),
    causes text[] NOT NULL,
    arrivals bigint[] NOT NULL,
    last_arrival_at timestamptz,
    started_at timestamptz NOT NULL,
    finished_at timestamptz,
    -- {slot: {asset: version or null}}
    slots jsonb NOT NULL,
    -- {asset: version}
    outputs jsonb NOT NULL DEFAULT '{}',
    report jsonb NOT NULL DEFAULT '{}',
    error text
);
CREATE INDEX ON waypost.pipeline_runs (pipeline, id);

-- Written with the change that it tells of, and sent until the webhook takes it.
CREATE TABLE waypost.alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    event text NOT NULL,
    subject text NOT NULL,
    text text NOT NULL,
    delivery text NOT NULL DEFAULT 'pending' CHECK (delivery IN ('pending', 'sent', 'no_webhook', 'given_up'))
);
CREATE INDEX ON waypost.alerts (id) WHERE delivery = 'pending';
