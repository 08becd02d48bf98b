-- A row is served by the generations from valid_from up to, but not including, valid_to.
CREATE TABLE {parent} (
    generation integer NOT NULL,
    valid_from integer NOT NULL,
    hash bigint NOT NULL,
    valid_to integer,
    id text COLLATE "C" NOT NULL,
    geometry geometry(Point, 4326) NOT NULL,
    name text,
    basic_category text,
    operating_status text,
    names json,
    categories json,
    taxonomy json,
    bbox json
) PARTITION BY LIST (generation);
