CREATE TABLE {parent} (
    generation integer NOT NULL,
    atlas_business_org_abbr text NOT NULL,
    sboid text,
    atlas_business_org_name text
) PARTITION BY LIST (generation);
