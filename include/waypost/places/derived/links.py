"""From edges to links: one-to-one, and solved again only in the components whose edges changed."""

from collections.abc import Sequence

from waypost.matching.assignment import assign
from waypost.places import held
from waypost.places.building import Build
from waypost.places.derived import storing
from waypost.places.derived.candidates import earlier_links
from waypost.places.derived.plan import Tally
from waypost.store import generations
from waypost.store.artifacts import Artifact, Facts
from waypost.store.duck import Duck, duck_session, literal
from waypost.store.sql_files import sql_file
from waypost.store.staging import tune_for_bulk_work

_LINK = "id, osm, score, distance_m"
_STORED = (
    "SELECT id, ['node', 'way', 'relation'][osm & 3] AS osm_type, osm >> 2 AS osm_id, score, distance_m FROM links"
)


def choose_links(build: Build, name: str, units: Sequence[Artifact]) -> Artifact:
    earlier = earlier_links(build)

    def solve(duck: Duck) -> Facts:
        files = ", ".join(literal(unit.file("edges")) for unit in units)
        duck.execute(f"CREATE VIEW edges AS FROM read_parquet([{files}])")
        if earlier:
            _reach_affected_components(duck, earlier)
            old = f"FROM read_parquet({literal(earlier.file('links'))})"
            duck.execute(f"CREATE TABLE links AS {old} ANTI JOIN reached USING (id)")
        else:
            duck.execute(f"CREATE VIEW reached AS FROM edges; CREATE TABLE links AS SELECT {_LINK} FROM edges LIMIT 0")
        kept = duck.count("links")
        duck.run("places/derived/contested_edges")
        duck.create("won", assign(duck.arrow("FROM contested")))
        duck.execute(f"INSERT INTO links SELECT {_LINK} FROM weighed WHERE is_alone UNION ALL SELECT {_LINK} FROM won")
        return Tally(recomputed=duck.count("links") - kept, kept=kept).model_dump()

    return held.artifacts_in(build.home).ensure(name, ["edges", "links"], solve)


def store_links(build: Build, chosen: Artifact, churn_threshold: float) -> None:
    """In one transaction, which is not repeated once it has committed."""
    earlier, tally = earlier_links(build), Tally(**chosen.facts)
    is_patched = earlier is not None and tally.recomputed <= churn_threshold * (tally.recomputed + tally.kept)
    with duck_session(build.home) as duck, build.fenced() as connection:
        if "links" in generations.stored_in(connection, build.generation.id):
            return
        tune_for_bulk_work(connection)
        chosen.attach(duck)
        partition = storing.prepare(connection, build, "links", is_patched)
        rows = _STORED
        if earlier and is_patched:
            duck.execute(f"CREATE VIEW old AS FROM read_parquet({literal(earlier.file('links'))})")
            duck.execute(
                "CREATE TABLE differing AS"
                " SELECT id FROM ((FROM old EXCEPT FROM links) UNION (FROM links EXCEPT FROM old))"
            )
            storing.close(connection, build, partition, duck.arrow("SELECT DISTINCT id FROM differing"))
            rows += " SEMI JOIN differing USING (id)"
        storing.insert(connection, build, "links", duck, rows)


def _reach_affected_components(duck: Duck, earlier: Artifact) -> None:
    """`reached` gets the ends of each edge that came, went or changed, and all that is connected to those."""
    old, new = f"SELECT {_LINK} FROM read_parquet({literal(earlier.file('edges'))})", f"SELECT {_LINK} FROM edges"
    duck.execute(f"CREATE TABLE reached AS SELECT id, osm FROM (({old} EXCEPT {new}) UNION ({new} EXCEPT {old}))")
    while duck.value(sql_file("places/derived/affected_components")):
        pass
