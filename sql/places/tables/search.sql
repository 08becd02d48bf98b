CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    lon double precision NOT NULL,
    lat double precision NOT NULL,
    valid_to integer,
    id text COLLATE "C" NOT NULL,
    -- Folded, with a space on both sides of each word, and a bar on both sides of each name.
    names text COLLATE "C" NOT NULL,
    -- The words of the names and the address, then the grid cells that the place lies in.
    words text COLLATE "C" NOT NULL
) PARTITION BY LIST (generation);
