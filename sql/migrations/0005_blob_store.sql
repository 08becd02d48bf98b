-- The blob store holds the same token. A dump carries it along, and an empty or foreign database lacks it.
CREATE TABLE waypost.blob_store (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    token text NOT NULL
);

-- Blobs that nothing names, waiting out their grace period.
CREATE TABLE waypost.unnamed_blobs (
    digest text PRIMARY KEY,
    since timestamptz NOT NULL DEFAULT now(),
    is_realtime boolean NOT NULL DEFAULT false
);
CREATE INDEX ON waypost.unnamed_blobs (digest COLLATE "C");
