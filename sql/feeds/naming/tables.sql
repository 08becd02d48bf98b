CREATE OR REPLACE TABLE work.vendors (source INTEGER, feed VARCHAR, prefix VARCHAR, forced_prefix VARCHAR, is_partial BOOLEAN);
-- Each feed's own ids. Only those with a digest can be shared, and each round refers only to earlier ones.
CREATE OR REPLACE TABLE work.ids (source INTEGER, kind VARCHAR, id VARCHAR, digest VARCHAR, round INTEGER);
CREATE OR REPLACE TABLE work.refs (source INTEGER, kind VARCHAR, id VARCHAR, ref_kind VARCHAR, ref_id VARCHAR);
CREATE OR REPLACE TABLE work.assigned (source INTEGER, kind VARCHAR, id VARCHAR, published_id VARCHAR, digest VARCHAR);
-- Also of ids that a feed mentions without defining them.
CREATE OR REPLACE TABLE work.renames (source INTEGER, kind VARCHAR, id VARCHAR, published_id VARCHAR);
CREATE TABLE IF NOT EXISTS work.ledger (
    feed VARCHAR, kind VARCHAR, id VARCHAR, forced_prefix VARCHAR, published_id VARCHAR, digest VARCHAR, is_current BOOLEAN
);

CREATE OR REPLACE VIEW work.taken AS
SELECT feed, kind, id, published_id FROM work.ledger
UNION ALL
SELECT feed, kind, id, published_id FROM work.assigned JOIN work.vendors USING (source);

CREATE OR REPLACE VIEW work.shared AS
SELECT own.source, own.kind, own.id, other.source AS other
FROM work.assigned AS own
JOIN work.assigned AS other ON (other.kind, other.published_id) = (own.kind, own.published_id) AND other.source <> own.source
WHERE own.digest NOT NULL AND other.digest NOT NULL;

-- A zone or a network is the same in two feeds that both put an equal stop or route into it.
CREATE OR REPLACE VIEW work.joinable AS
SELECT DISTINCT own.source, ref_kind AS kind, ref_id AS id, other.source AS other
FROM work.refs
JOIN work.ids AS own USING (source, kind, id)
JOIN work.ids AS other ON (other.kind, other.id, other.digest) = (own.kind, own.id, own.digest) AND other.source <> own.source
WHERE ref_kind IN ('zone', 'network') AND getvariable('joins_zones');
