-- What the views read. It is partitioned like the data and attached in the same transaction, because a prepared
-- statement in an open READ COMMITTED transaction keeps its old list of partitions: it would follow a plain pointer
-- to a partition that it does not know, and return nothing. This way it finds the newest generation that it knows.
CREATE TABLE {pointer} (
    generation integer NOT NULL,
    serving boolean NOT NULL,
    stored_in jsonb NOT NULL,
    label text
) PARTITION BY LIST (generation);
