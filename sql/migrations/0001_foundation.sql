CREATE EXTENSION IF NOT EXISTS postgis;
CREATE SCHEMA IF NOT EXISTS waypost;

CREATE TABLE waypost.migrations (
    name text PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE waypost.assets (
    key text PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE waypost.asset_versions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    asset text NOT NULL REFERENCES waypost.assets,
    digest text NOT NULL,
    size bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON waypost.asset_versions (asset, id);

CREATE TABLE waypost.fetches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    asset text NOT NULL REFERENCES waypost.assets,
    outcome text NOT NULL CHECK (outcome IN ('new', 'unchanged', 'not_modified', 'invalid', 'unreachable')),
    version bigint REFERENCES waypost.asset_versions,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL,
    -- Validators hold for one request only. This is a hash, because the URL's query may hold a secret.
    request_digest text NOT NULL,
    url text NOT NULL,
    response jsonb NOT NULL,
    error text,
    CHECK ((version IS NULL) = (outcome IN ('invalid', 'unreachable')))
);
CREATE INDEX ON waypost.fetches (asset, id);

CREATE TABLE waypost.generations (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job text NOT NULL,
    run_id text NOT NULL,
    state text NOT NULL DEFAULT 'building' CHECK (state IN ('building', 'published', 'rolled_back', 'dropped')),
    predecessor integer REFERENCES waypost.generations,
    planned_revision integer NOT NULL,
    record jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    published_at timestamptz,
    -- The transaction that last moved the head away. A snapshot older than it still reads this generation.
    left_in xid8
);

CREATE TABLE waypost.generation_tables (
    generation integer NOT NULL REFERENCES waypost.generations,
    name text NOT NULL,
    stored_in integer NOT NULL,
    row_count bigint NOT NULL,
    PRIMARY KEY (generation, name)
);

CREATE TABLE waypost.heads (
    job text PRIMARY KEY,
    generation integer REFERENCES waypost.generations,
    revision integer NOT NULL DEFAULT 0
);

CREATE TABLE waypost.statistics (
    job text NOT NULL,
    run_id text NOT NULL,
    day date NOT NULL,
    -- Null for the replay of a past day, which publishes nothing.
    generation integer UNIQUE REFERENCES waypost.generations,
    computed_at timestamptz NOT NULL,
    document json NOT NULL
);
CREATE UNIQUE INDEX one_replay_a_day ON waypost.statistics (job, day) WHERE generation IS NULL;
