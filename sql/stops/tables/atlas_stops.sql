CREATE TABLE {parent} (
    generation integer NOT NULL,
    sloid text NOT NULL,
    uic_ref text,
    atlas_designation text,
    atlas_designation_official text,
    atlas_business_org_abbr text,
    representative_sloid text,
    duplicate_group_sloids jsonb
) PARTITION BY LIST (generation);
