-- One step outwards from the places and features in `reached`, along the edges.
INSERT INTO reached
SELECT id, osm FROM (
    FROM edges SEMI JOIN reached USING (id)
    UNION
    FROM edges SEMI JOIN reached USING (osm)
)
EXCEPT
FROM reached;
