CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    -- The middle of the place's square of 1/512 degree, so that most corrections of a position change nothing.
    lon double precision NOT NULL,
    lat double precision NOT NULL,
    valid_to integer,
    id text COLLATE "C" NOT NULL,
    -- Folded, with a space on both sides of each word, and a bar on both sides of each name.
    names text COLLATE "C" NOT NULL,
    -- The words of the names and the address in their order, without the address's numbers. Around them, keys with a
    -- mark: # a grid cell, ^ the start of a name's word, = a whole name, @ a category, ~ an alternate category.
    words text COLLATE "C" NOT NULL,
    -- A hash of the id. Null in the first format, which has exact positions, numbers among its words, and only cells.
    key integer
) PARTITION BY LIST (generation);
