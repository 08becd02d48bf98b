-- What the views need to know of the served generation, and of the one that `changes` compares it with.
ALTER TABLE {}
    ADD COLUMN IF NOT EXISTS phrases text[],
    ADD COLUMN IF NOT EXISTS old_generation integer,
    ADD COLUMN IF NOT EXISTS old_stored_in integer,
    ADD COLUMN IF NOT EXISTS old_label text,
    ADD COLUMN IF NOT EXISTS old_phrases text[],
    -- Whether the phrases of both differ in nothing but their stamps.
    ADD COLUMN IF NOT EXISTS is_alike boolean
