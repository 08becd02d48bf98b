-- A version's id counts within its asset. Those that are stored keep theirs, since runs, generations and people name them.
ALTER TABLE waypost.fetches DROP CONSTRAINT fetches_version_fkey;
DROP INDEX waypost.fetches_version_idx, waypost.asset_versions_asset_id_idx;

ALTER TABLE waypost.asset_versions
    ALTER COLUMN id DROP IDENTITY,
    DROP CONSTRAINT asset_versions_pkey,
    ADD PRIMARY KEY (asset, id);

ALTER TABLE waypost.fetches ADD FOREIGN KEY (asset, version) REFERENCES waypost.asset_versions ON DELETE CASCADE;
CREATE INDEX ON waypost.fetches (asset, version);
