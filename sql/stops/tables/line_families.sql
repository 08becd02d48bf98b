CREATE TABLE {parent} (
    generation integer NOT NULL,
    id integer NOT NULL,
    source text NOT NULL,
    source_family_id text NOT NULL,
    family_origin text NOT NULL,
    route_type text,
    display_route_id text,
    public_name text,
    ref text,
    operator text,
    network text,
    is_non_gtfs boolean NOT NULL,
    gtfs_route_id text,
    normalized_route_id text,
    atlas_line_id text,
    route_master_id text,
    representative_relation_id text
) PARTITION BY LIST (generation);
