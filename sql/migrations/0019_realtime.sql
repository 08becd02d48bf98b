-- What a timetable last took from each of its realtime feeds. Like the rows that it describes, a crash loses it.
CREATE UNLOGGED TABLE waypost.live_feeds (
    dataset text NOT NULL,
    feed text NOT NULL,
    version bigint NOT NULL,
    generation integer NOT NULL,
    -- Null for a message without a timestamp, which counts from when it was last fetched.
    sent_at timestamptz,
    received_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    life interval NOT NULL,
    life_of_alerts interval NOT NULL,
    -- Why none of its trips and vehicles count.
    problem text,
    trips integer NOT NULL,
    vehicles integer NOT NULL,
    alerts integer NOT NULL,
    faults jsonb NOT NULL,
    PRIMARY KEY (dataset, feed)
) WITH (fillfactor = 50);

CREATE VIEW waypost.live_states AS
SELECT dataset, feed,
    CASE WHEN generation IS DISTINCT FROM (SELECT generation FROM waypost.heads WHERE job = dataset) THEN 'outdated'
        WHEN problem IS NOT NULL THEN problem
        WHEN statement_timestamp() < CASE WHEN trips + vehicles > 0 THEN coalesce(sent_at, confirmed_at) + life ELSE alerts_until END THEN 'live'
        ELSE 'expired'
    END AS state,
    version, coalesce(sent_at, confirmed_at) AS sent_at, received_at, updated_at, alerts_until, trips, vehicles, alerts, faults
FROM waypost.live_feeds,
    LATERAL (
        SELECT coalesce((SELECT finished_at FROM waypost.fetches WHERE asset = feed AND version IS NOT NULL ORDER BY id DESC LIMIT 1), received_at)
    ) AS confirmed (confirmed_at),
    -- Alerts may be right for weeks without a new timestamp.
    LATERAL (SELECT confirmed_at + life_of_alerts) AS lasting (alerts_until);

-- The last version of an asset that a dataset has recorded. Later ones are not pruned.
CREATE TABLE waypost.recorded_versions (
    dataset text NOT NULL,
    asset text NOT NULL,
    version bigint NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (dataset, asset)
);

-- A blob with some of one feed's messages of one hour. The arrays have an item for each message.
CREATE TABLE waypost.archive_chunks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    dataset text NOT NULL,
    feed text NOT NULL,
    -- In POSIX seconds, as all times here are.
    hour bigint NOT NULL,
    digest text NOT NULL,
    size bigint NOT NULL,
    raw_size bigint NOT NULL,
    messages integer NOT NULL,
    -- Of its usable messages.
    first_at bigint,
    last_at bigint,
    received bigint[] NOT NULL,
    times bigint[] NOT NULL,
    digests bigint[] NOT NULL,
    news bigint[] NOT NULL,
    faults text[] NOT NULL
);
CREATE INDEX ON waypost.archive_chunks (dataset, hour);
CREATE INDEX ON waypost.archive_chunks (digest);

-- Fetches are pruned within hours, and these tell why a recording has a gap.
CREATE TABLE waypost.archive_refusals (
    dataset text NOT NULL,
    feed text NOT NULL,
    at bigint NOT NULL,
    -- Null for a fetch that brought the message before it again.
    error text,
    PRIMARY KEY (dataset, at, feed)
);

CREATE TABLE waypost.archive_days (
    dataset text NOT NULL,
    service_date date NOT NULL,
    derived_at timestamptz NOT NULL,
    -- The timetable that applied, and the blobs that it needs. Null if none covers the day.
    edition jsonb,
    blobs text[] NOT NULL,
    -- Between these its messages were read, and `signature` is of all that it was derived from.
    since bigint NOT NULL,
    until bigint NOT NULL,
    signature text NOT NULL,
    messages integer NOT NULL,
    faults jsonb NOT NULL,
    -- `keep_days` has deleted its messages, so it is never derived again.
    is_expired boolean NOT NULL DEFAULT false,
    PRIMARY KEY (dataset, service_date)
);

CREATE OR REPLACE VIEW waypost.named_blobs AS
SELECT digest FROM waypost.asset_versions
UNION ALL
SELECT jsonb_path_query(record, '$.outputs.*.digest') #>> '{}' FROM waypost.generations WHERE state <> 'dropped'
UNION ALL
SELECT record ->> 'ledger' FROM waypost.generations WHERE state IN ('building', 'held') AND record ->> 'ledger' IS NOT NULL
UNION ALL
SELECT digest FROM waypost.id_ledgers
UNION ALL
SELECT digest FROM waypost.archive_chunks
UNION ALL
SELECT unnest(blobs) FROM waypost.archive_days WHERE NOT is_expired;
