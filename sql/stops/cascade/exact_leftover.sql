-- A platform that was held back for a node of its own, which no rule then confirmed.
INSERT INTO links SELECT platform, target, 'exact' FROM sole_candidates ANTI JOIN links USING (platform);
