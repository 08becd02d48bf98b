-- The check lets ATTACH PARTITION skip its scan.
CREATE TABLE {partition} (LIKE {parent} INCLUDING GENERATED, CHECK (generation = {generation}));
ALTER TABLE {partition} ALTER generation SET DEFAULT {generation}
