ALTER TABLE waypost.generations ADD COLUMN rolled_back_at timestamptz;

-- Whose turn it is. A lease lapses when its run stops running, which only Airflow knows.
CREATE TABLE waypost.leases (
    name text PRIMARY KEY,
    run_id text NOT NULL
);

-- One source partition in one table, committed with its rows.
CREATE TABLE waypost.checkpoints (
    generation integer NOT NULL REFERENCES waypost.generations,
    partition integer NOT NULL,
    name text NOT NULL,
    receipt jsonb NOT NULL,
    PRIMARY KEY (generation, partition, name)
);
