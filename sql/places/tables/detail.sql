CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    hash bigint NOT NULL,
    confidence double precision,
    version integer,
    valid_to integer,
    id text COLLATE "C" NOT NULL,
    websites json,
    emails json,
    socials json,
    phones json,
    brand json,
    addresses json,
    sources json,
    -- Columns that Overture added later, by name.
    extra json
) PARTITION BY LIST (generation);
