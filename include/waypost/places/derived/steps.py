"""The steps from a reconciled generation to its derived data. Each can be run again."""

import logging
import time
from functools import partial

from psycopg import sql
from psycopg.types.json import Jsonb

from waypost.errors import RefusedError
from waypost.places import held
from waypost.places.building import Build
from waypost.places.contract import NeedsSnapshotError
from waypost.places.derived import candidates, embeddings, links, osm_features, profiles, search, storing
from waypost.places.derived.plan import Tally
from waypost.places.derived.records import define_macros
from waypost.places.derived.units import cut_into_units
from waypost.places.finishing import execute
from waypost.places.tables import DERIVED, LAYOUT
from waypost.store import generations
from waypost.store.artifacts import Artifact, Facts
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.store.duck import Duck, duck_session
from waypost.store.staging import in_parallel, tune_for_bulk_work

log = logging.getLogger(__name__)

_SAMPLED_PLACES = 50_000
# Above this share, building the word index anew is quicker than adding to it.
_SEARCH_CHURN_THRESHOLD = 0.1
_LINKS_CHURN_THRESHOLD = 0.3


def plan(build: Build) -> None:
    """Decide what carries over, cut the work into units, and make the search table."""
    started, contract, derived = time.monotonic(), build.contract, build.contract.derived
    fresh = profiles.find(build.home, contract.partitions) if derived.needs_profiles else []
    derived.carried, earlier = _what_carries_over(build)
    derived.units = cut_into_units(fresh, earlier, contract.partition_rows) if derived.settings else []
    if "search" in derived.carried and _search_churn(build, fresh, earlier) <= _SEARCH_CHURN_THRESHOLD:
        derived.patched = ["search"]
    with build.fenced("FOR NO KEY UPDATE") as connection:
        tune_for_bulk_work(connection)
        if "search" in derived.settings:
            storing.prepare(connection, build, "search", "search" in derived.patched)
        if "embeddings" in derived.settings:
            derived.counts["embeddings"] = embeddings.list_wanted(connection, build)
        derived.is_planned, contract.timings["derived"] = True, time.monotonic() - started
        generations.update_record(connection, build.generation, contract.model_dump(mode="json"))


def receipts(build: Build) -> dict[int, dict[str, Facts]]:
    found: dict[int, dict[str, Facts]] = {number: {} for number in range(len(build.contract.derived.units))}
    with build.database.connect() as connection:
        query = "SELECT partition, name, receipt FROM waypost.checkpoints WHERE generation = %s AND name = ANY(%s)"
        for number, kind, receipt in connection.execute(query, (build.generation.id, [*DERIVED, "embeddings"])):
            found[number][kind] = receipt
    return found


def pending_units(build: Build) -> list[int]:
    derived = build.contract.derived
    if derived.is_finished:
        return []
    return [number for number, done in receipts(build).items() if done.keys() != derived.settings.keys()]


def derive_unit(build: Build, number: int) -> dict[str, Facts]:
    """Each kind commits with its checkpoint."""
    done = receipts(build)[number]
    for kind in sorted(build.contract.derived.settings.keys() - done, reverse=True):
        started = time.monotonic()
        receipt: Facts = {}
        if kind == "links":
            receipt = _unit_edges(build, number).facts
        elif kind == "embeddings":
            receipt = {"embedded": embeddings.embed_wanted(build)}
        with build.fenced() as connection:
            if kind == "search":
                receipt = _unit_documents(build, number, connection)
            done[kind] = receipt | {"seconds": round(time.monotonic() - started, 3)}
            values = (build.generation.id, number, kind, Jsonb(done[kind]))
            connection.execute("INSERT INTO waypost.checkpoints VALUES (%s, %s, %s, %s)", values)
        log.info("Unit %d, %s: %s", number, kind, done[kind])
    return done


def finish(build: Build) -> None:
    started, contract, derived = time.monotonic(), build.contract, build.contract.derived
    units = receipts(build).values()
    if "search" in derived.settings:
        derived.counts["search"] = Tally(
            **{name: sum(unit["search"][name] for unit in units) for name in Tally.model_fields}
        )
    if "links" in derived.settings:
        derived.links_artifact = contract.artifact_name("links")
        chosen = links.choose_links(build, derived.links_artifact, [_unit_edges(build, at) for at in range(len(units))])
        links.store_links(build, chosen, _LINKS_CHURN_THRESHOLD)
        derived.counts["links"] = Tally(**chosen.facts)
    if "embeddings" in derived.settings:
        # A task that was killed after the others had ended left its batch in the queue.
        embeddings.embed_wanted(build)
    with build.fenced() as connection:
        holders = {
            name: at for name, at in generations.stored_in(connection, build.generation.id).items() if name in DERIVED
        }
    anew = [name for name, holder in sorted(holders.items(), reverse=True) if holder == build.generation.id]
    in_parallel(
        [
            partial(execute, build, index)
            for name in anew
            for index in LAYOUT.index_statements(name, build.generation.id)
        ]
    )
    in_parallel([partial(_settle, build, name, holder) for name, holder in holders.items()])
    for kind in derived.settings:
        contract.timings[kind] = round(sum(unit[kind]["seconds"] for unit in units), 3)
        log.info("%s: %d recomputed, %d kept", kind, derived.counts[kind].recomputed, derived.counts[kind].kept)
    spent = (
        contract.timings["derived"]
        + time.monotonic()
        - started
        + sum(contract.timings[kind] for kind in derived.settings)
    )
    derived.is_finished, contract.timings["derived"] = True, round(spent, 3)
    build.save()


def _what_carries_over(build: Build) -> tuple[list[str], list[Artifact]]:
    """And the predecessor's profiles. Whatever is missing or damaged is simply computed again."""
    derived, before, earlier_id = build.contract.derived, build.predecessor, build.generation.predecessor
    if before is None or earlier_id is None or derived.rebuild:
        return [], []
    with build.database.connect() as connection:
        carried = [
            kind
            for kind in DERIVED
            if kind in derived.settings
            and derived.settings[kind] == before.derived.settings.get(kind)
            and storing.is_whole(connection, earlier_id, kind)
        ]
    if "links" in carried:
        artifacts, digest = held.artifacts_in(build.home), before.sources["osm"].digest
        has_features = artifacts.find(osm_features.artifact_name(digest)) or Blobs(build.home).is_intact(digest)
        if not (has_features and artifacts.find(before.derived.links_artifact or "none")):
            carried.remove("links")
    try:
        return carried, profiles.find(build.home, before.partitions) if carried else []
    except NeedsSnapshotError:
        return [], []


def _search_churn(build: Build, fresh: list[Artifact], earlier: list[Artifact]) -> float:
    every = max(1, build.contract.row_count // _SAMPLED_PLACES)
    with duck_session(build.home) as duck:
        for view, artifacts in (("fresh", fresh), ("held", earlier)):
            profiles.attach(duck, f"all_{view}", artifacts)
            duck.execute(f"CREATE VIEW {view} AS FROM all_{view} WHERE hash(id) % {every} = 0")
        return int(duck.value(f"SELECT count(*) FROM ({profiles.changed(search.INPUTS)})")) / max(
            duck.count("fresh"), 1
        )


def _attach_unit(build: Build, duck: Duck, number: int) -> None:
    unit, before = build.contract.derived.units[number], build.predecessor
    define_macros(duck)
    profiles.attach(
        duck, "fresh", profiles.find(build.home, (build.contract.partitions[at] for at in unit.partitions)), unit
    )
    earlier = (before.partitions[at] for at in unit.earlier_partitions) if before else ()
    profiles.attach(duck, "held", profiles.find(build.home, earlier), unit)


def _unit_documents(build: Build, number: int, connection: Connection) -> Facts:
    tune_for_bulk_work(connection)
    with duck_session(build.home) as duck:
        _attach_unit(build, duck, number)
        return search.write_documents(build, duck, connection).model_dump()


def _unit_edges(build: Build, number: int) -> Artifact:
    name = build.contract.artifact_name(f"edges{number}")

    def score(duck: Duck) -> Facts:
        _attach_unit(build, duck, number)
        return {
            "artifact": name,
            "places_scored": candidates.score_edges(build, duck, build.contract.derived.units[number]),
        }

    return held.artifacts_in(build.home).ensure(name, ["edges"], score)


def _settle(build: Build, table: str, holder: int) -> None:
    partition, tally = LAYOUT.partition(table, holder), build.contract.derived.counts[table]
    with build.fenced() as connection:
        tune_for_bulk_work(connection)
        if holder == build.generation.id:
            connection.execute(sql.SQL("ANALYZE {}").format(partition))
        else:
            search.flush_index(connection, partition)
        if (rows := storing.count_rows(connection, partition, build.generation.id)) != tally.recomputed + tally.kept:
            raise RefusedError(
                f"The table {table} has {rows:,} rows instead of {tally.recomputed + tally.kept:,}."
                ' Trigger a run with {"rebuild_derived": true}.'
            )
        generations.set_row_count(connection, build.generation.id, table, rows)
