"""The steps between a plan and its publication. Each can be run again, and none needs Airflow."""

import logging
from functools import partial

from waypost import clock
from waypost.errors import RefusedError
from waypost.lifecycle import publishing
from waypost.lifecycle import tables as stored
from waypost.lifecycle.checks import Finding
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.loading import load_tables
from waypost.registry import alerts
from waypost.stops import tables
from waypost.stops.chain import Chain
from waypost.stops.planning import DAMAGE_REASONS
from waypost.stops.record import Record
from waypost.stops.reporting import STATISTICS
from waypost.stops.statistics import statistics_of
from waypost.store.artifacts import Artifact
from waypost.store.duck import Duck, duck_session, quoted
from waypost.store.layout import Layout, Table
from waypost.words import counted

log = logging.getLogger(__name__)

_NO_MATCH = Finding("warning", "no_match", "No platform is matched. Do ATLAS and OSM cover the same area?")


def prepare_static_tables(draft: Draft) -> None:
    """Compute, load or reuse the 7 static tables, as the run type says."""
    if chain := _chain(draft):
        official, plan = chain.official(), Record.of(draft.generation)
        draft.once("preprocessed", lambda: {"at": clock.iso(plan.preprocessed_at or clock.now())})
        with draft.fenced() as connection:
            stored.reuse(connection, draft.generation, plan.tables_reused)
        _load(draft, [official], tuple(table for table in tables.STATIC if table.name not in plan.tables_reused))


def match_stops(draft: Draft) -> None:
    if chain := _chain(draft):
        log.info("%(matched)d of %(platforms)d platforms matched, %(problems)d problems", chain.matches().facts)


def link_routes(draft: Draft) -> None:
    if chain := _chain(draft):
        log.info("%(lines)d lines and %(itineraries)d itineraries linked", chain.lines().facts)


def load_dynamic_tables(draft: Draft) -> None:
    if chain := _chain(draft):
        results = chain.results()
        with duck_session(draft.home) as duck:
            for artifact in results:
                artifact.attach(duck)
            check_references(duck, tables.LAYOUT)
        _load(draft, results, tables.DYNAMIC)


def publish(draft: Draft, dataset: Dataset, allow_shrink: bool = False) -> None:
    record = Record.of(draft.generation)
    with draft.database.connect() as connection:
        if chain := _chain(draft):
            if not (preprocessed := draft.receipts("preprocessed")):
                raise RefusedError("The static tables are not prepared. Clear the run from its start.")
            # Now, so that an approval has nothing left to compute.
            draft.once(STATISTICS, partial(statistics_of, connection, chain, draft.generation))
            for role, source in record.sources.items():
                source.counts = chain.source(role).facts["counts"]
            record.facts = chain.official().facts | {"matches": chain.matches().facts}
            complete = record.model_dump(mode="json") | {"preprocessed_at": preprocessed[0]["at"]}
            unmatched = [] if record.facts["matches"]["matched"] else [_NO_MATCH]
            publishing.conclude(connection, draft.home, dataset, draft.generation, complete, unmatched, allow_shrink)
        elif draft.generation.state == "held" and allow_shrink:
            publishing.approve(connection, draft.home, dataset, draft.id, cause="run")
        publishing.require_published(connection, draft.id)
        if record.reason in DAMAGE_REASONS:
            text = f"{dataset.dag_id} fell back to {record.run_type} ({record.reason}). {record.explanation}"
            alerts.add(connection, "fallback", dataset.dag_id, text, f"fallback:{draft.id}")


def check_references(duck: Duck, layout: Layout) -> None:
    """In bulk before loading. Foreign keys between the stored tables would cost far more."""
    for table in layout.tables:
        for column, target in table.references.items():
            (key,) = layout.table(target).unique[0]
            dangling = duck.value(
                f"SELECT child.{quoted(column)} FROM {quoted(table.name)} AS child"
                f" ANTI JOIN {quoted(target)} AS parent ON parent.{quoted(key)} = child.{quoted(column)}"
                f" WHERE child.{quoted(column)} IS NOT NULL LIMIT 1"
            )
            if dangling is not None:
                raise RefusedError(f"{table.name}.{column} refers to {dangling!r}, which {target} lacks.")


def _chain(draft: Draft) -> Chain | None:
    if not draft.is_building:
        log.info("Generation %d is built already, so there is nothing to redo.", draft.id)
        return None
    plan = Record.of(draft.generation)
    chain = Chain.of(draft.home, plan)
    if chain.names != plan.artifacts:
        raise RefusedError(
            "Waypost was upgraded after this run planned. Clear choose_run_type with its downstream tasks."
        )
    return chain


def _load(draft: Draft, artifacts: list[Artifact], wanted: tuple[Table, ...]) -> None:
    names = tables.names(wanted)
    load_tables(
        draft, tables.LAYOUT, {name: one.file(name) for one in artifacts for name in one.tables if name in names}
    )
    log.info("Loaded %s", counted(len(names), "table"))
