-- House numbers and postcodes. They change too often for the index of words, so each release gets this table anew.
CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    valid_to integer,
    tile integer NOT NULL,
    number text COLLATE "C" NOT NULL,
    -- Those of the search documents in this tile whose address has this number.
    keys integer[] NOT NULL
) PARTITION BY LIST (generation);
