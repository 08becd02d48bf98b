CREATE SCHEMA work;
CREATE TABLE work.ids (source INTEGER, kind VARCHAR, id VARCHAR);
CREATE TABLE work.renames (source INTEGER, kind VARCHAR, id VARCHAR, new_id VARCHAR, is_inherited BOOLEAN);

CREATE VIEW work.published AS
SELECT source, kind, id, coalesce(new_id, id) AS published_id
FROM work.ids
LEFT JOIN work.renames USING (source, kind, id);
