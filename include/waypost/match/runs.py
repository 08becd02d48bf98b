"""One run of a dataset `match_<name>`. Each step can be run again, and none needs Airflow."""

import logging
from pathlib import Path

from waypost.errors import RefusedError
from waypost.lifecycle import planning, publishing
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.loading import load_tables
from waypost.lifecycle.planning import Idle, Source
from waypost.lifecycle.tables import missing
from waypost.match import matcher, sources
from waypost.match.dataset import Match
from waypost.paths import Home
from waypost.review import decisions
from waypost.store.artifacts import Artifact, Artifacts, Facts, digest_of_rules
from waypost.store.blobs import Blobs
from waypost.store.database import Connection
from waypost.store.digests import fingerprint
from waypost.store.duck import Duck
from waypost.store.layout import ensure_tables
from waypost.tabular.text import Reading

log = logging.getLogger(__name__)

_READERS = {"gtfs": (sources.FEED_TABLES, sources.read_feed), "osm": (sources.OSM_TABLES, sources.read_map)}


def plan(connection: Connection, dataset: Match, run_id: str) -> Generation | Idle:
    ensure_tables(connection, dataset.layout)
    intent = dataset.follow(connection)
    verdicts = decisions.verdicts(connection, dataset.name)
    names = _artifact_names(intent.sources, verdicts)
    served = intent.head.generation
    if intent.idle and (intent.head.is_pinned or (served and served.plan["verdicts"] == [*map(list, verdicts)])):
        return intent.idle
    if intent.held and intent.held.plan["artifacts"] == names:
        return intent.held
    if served and served.plan["artifacts"] == names and not missing(connection, dataset.layout, served.id):
        return Idle("unchanged", "The feed, OSM and the decisions are as they were.")
    chosen = {role: source.model_dump() for role, source in intent.sources.items()}
    return planning.begin(connection, intent, run_id, {"sources": chosen, "verdicts": verdicts, "artifacts": names})


def build_and_publish(draft: Draft, dataset: Match) -> None:
    with draft.database.connect() as connection:
        if draft.is_building:
            planned = draft.generation.plan
            chosen = {role: Source.model_validate(source) for role, source in planned["sources"].items()}
            if _artifact_names(chosen, planned["verdicts"]) != planned["artifacts"]:
                raise RefusedError("Waypost was upgraded after this run planned. Clear plan with its downstream tasks.")
            read = {
                role: read_source(draft.home, dataset.name, role, one.digest, one.reading)
                for role, one in chosen.items()
            }

            def build(duck: Duck) -> Facts:
                for artifact in read.values():
                    artifact.attach(duck)
                duck.run("matching/macros")
                return matcher.match_feed(duck, planned["verdicts"])

            names = [table.name for table in dataset.layout.tables]
            result = Artifacts(draft.home, dataset.name).ensure(planned["artifacts"]["result"], names, build)
            log.info("%s", *dataset.describe(result.facts))
            load_tables(draft, dataset.layout, {name: result.file(name) for name in names})
            record = planned | {
                "counts": {role: one.facts["counts"] for role, one in read.items()},
                "summary": result.facts,
            }
            findings = [Finding("warning", code, text) for code, text in matcher.warnings(result.facts).items()]
            publishing.conclude(connection, draft.home, dataset, draft.generation, record, findings)
        publishing.require_published(connection, draft.id)


def read_source(home: Home, job: str, role: str, digest: str, reading: Reading, path: Path | None = None) -> Artifact:
    """From `path` while its bytes are not yet a blob."""
    tables, read = _READERS[role]

    def build(duck: Duck) -> Facts:
        duck.run("matching/macros")
        return read(duck, path or Blobs(home).intact_path(digest, f"the {role} source"), reading)

    return Artifacts(home, job).ensure(_name(role, digest, vars(reading)), tables, build)


def _artifact_names(chosen: dict[str, Source], verdicts: object) -> dict[str, str]:
    names = {role: _name(role, source.digest, vars(source.reading)) for role, source in chosen.items()}
    return names | {"result": _name("result", names["gtfs"], names["osm"], verdicts)}


def _name(kind: str, *inputs: object) -> str:
    return f"{kind}-{fingerprint(digest_of_rules('match'), inputs)}"
