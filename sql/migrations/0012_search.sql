ALTER TABLE IF EXISTS places_store.search ADD COLUMN key integer;
ALTER TABLE IF EXISTS places_store.words ADD COLUMN places integer NOT NULL DEFAULT 0, ADD COLUMN counted_in integer;
