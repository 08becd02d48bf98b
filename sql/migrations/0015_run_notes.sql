ALTER TABLE waypost.runs ADD COLUMN noted_by text;
