"""Plan a refresh: a release to load, derived data to bring up to date, or nothing."""

import logging
import time
from typing import Any

from waypost.config import PlacesConfig
from waypost.errors import BadInputError
from waypost.lifecycle import generations, planning, tables
from waypost.lifecycle.drafts import checkpoint
from waypost.lifecycle.generations import Generation
from waypost.lifecycle.planning import SETTINGS, Idle, Intent, Source
from waypost.overture.area import Area
from waypost.overture.capacity import Need, require_capacity
from waypost.overture.discovery import locate
from waypost.overture.load import FINISHED, RECONCILED, prepare_tables
from waypost.overture.plan import Loaded, NeedsSnapshotError, Plan
from waypost.overture.planning import plan_delta, survey
from waypost.overture.releases import release_order
from waypost.overture.tables import HASHED, ensure_current
from waypost.paths import Home, sql_file
from waypost.places import profiles, search
from waypost.places.contract import LAYOUT, Contract, PlacesOptions
from waypost.places.derivation import Wanted, with_rules
from waypost.registry import catalog
from waypost.store.database import Connection
from waypost.store.layout import ensure_tables, exists

log = logging.getLogger(__name__)


def plan(
    connection: Connection, home: Home, config: PlacesConfig, options: PlacesOptions, release: str, run_id: str
) -> Generation | Idle:
    started, area = time.monotonic(), Area.configured(config)
    _ensure_views(connection)
    served = generations.head(connection, "places").generation
    if served and release_order(release) < release_order(served.record["release"]):
        return Idle("older_than_current", f"{release} is older than the published {served.record['release']}.")
    settings = _settings_of(config)
    others = {"release": release, SETTINGS: settings | {"area": area.fingerprint}}
    intent = planning.follow(
        connection, "places", _sources(connection, config), others, "release" if options.release else ""
    )
    release, served = intent.inputs["release"], intent.head.generation
    missing = tables.missing(connection, LAYOUT, served.id) if served else []
    is_forced = options.force_snapshot or options.rebuild_derived
    if intent.idle and not (is_forced or missing or (options.release and options.release != release)):
        return intent.idle
    if "osm" not in intent.sources:
        settings.pop("links", None)
    wanted = Wanted(
        settings=with_rules(settings),
        sources=intent.sources,
        rebuild=options.rebuild_derived,
        unit_rows=config.partition_rows,
    )
    if intent.held and not is_forced and intent.held.plan["settings"] == wanted.settings:
        return intent.held

    cause = (
        NeedsSnapshotError("forced", "The run was triggered with force_snapshot.") if options.force_snapshot else None
    )
    is_served = served and (release, area.fingerprint) == (served.record["release"], served.record["area_fingerprint"])
    if served and is_served and not cause and not HASHED.keys() & set(missing):
        try:
            return _amend(connection, home, config, intent, Contract.of(served), wanted, bool(missing), run_id)
        except NeedsSnapshotError as damage:
            cause = damage
    target = locate(config, release)
    load, rows = survey(config, target, area, served)
    if earlier := _resumable(intent, load, wanted, options.force_snapshot):
        return earlier
    written = dict.fromkeys([*HASHED, *settings], 1.0)
    try:
        if cause:
            raise cause
        load, patches = plan_delta(connection, home, config, load, served, target)
        written |= patches
    except NeedsSnapshotError as reason:
        load = load.as_snapshot(reason)
    require_capacity(connection, home, config, Need.of(rows, written))
    load.timings["preflight"] = round(time.monotonic() - started, 3)
    return _begin(connection, intent, run_id, load, wanted)


def _amend(
    connection: Connection,
    home: Home,
    config: PlacesConfig,
    intent: Intent[Source],
    published: Contract,
    wanted: Wanted,
    is_damaged: bool,
    run_id: str,
) -> Generation | Idle:
    """The published places again, with other derived data. Raises NeedsSnapshotError if the files must be read."""
    digests = [[source.digest for source in one.sources.values()] for one in (wanted, published)]
    causes = {
        "It was asked for.": wanted.rebuild,
        "Its settings or rules changed.": wanted.settings != published.derived.settings,
        "There is a new OSM version.": digests[0] != digests[1],
        "One of its tables is gone.": is_damaged,
    }
    cause = next((text for text, applies in causes.items() if applies), None)
    if cause is None and not intent.head.is_pinned:
        return Idle("unchanged", f"{published.release} is published already.")
    if wanted.needs_profiles:
        profiles.find(home, published.partitions)
    how = {"mode": "delta", "fallback_reason": None, "explanation": f"Only the derived data is updated. {cause}"}
    load = Plan.model_validate(published.model_dump() | how | {"patched": list(HASHED)})
    if earlier := _resumable(intent, load, wanted, is_snapshot_only=False):
        return earlier
    require_capacity(connection, home, config, Need.of(published.row_count, dict.fromkeys(wanted.settings, 1.0)))
    with connection.transaction():
        generation = _begin(connection, intent, run_id, load, wanted)
        # The load is the predecessor's, so the contract goes on saying how the release was applied.
        loaded = Loaded.model_validate(published.model_dump()).model_dump(mode="json")
        checkpoint(connection, generation.id, FINISHED, loaded)
        checkpoint(connection, generation.id, RECONCILED, {"seconds": published.timings.get("reconcile", 0)})
    return generation


def _begin(connection: Connection, intent: Intent[Source], run_id: str, load: Plan, wanted: Wanted) -> Generation:
    with connection.transaction():
        generation = planning.begin(connection, intent, run_id, load.model_dump(mode="json") | wanted.model_dump())
        prepare_tables(connection, generation, load.patched)
    return generation


def _resumable(intent: Intent[Source], load: Plan, wanted: Wanted, is_snapshot_only: bool) -> Generation | None:
    """An unfinished generation with the same goal, whose checkpoints are as good as this run's own."""

    def goal(load: Plan, wanted: Wanted) -> object:
        files = [(partition.source, partition.row_groups, partition.artifact) for partition in load.partitions]
        return load.release, load.area_fingerprint, wanted.settings, wanted.rebuild, files

    if not (earlier := intent.unfinished) or intent.held or (is_snapshot_only and earlier.plan["mode"] == "delta"):
        return None
    if goal(Plan.model_validate(earlier.plan), Wanted.model_validate(earlier.plan)) != goal(load, wanted):
        return None
    log.info("Resuming generation %d, which the run %s began.", earlier.id, earlier.run_id)
    return earlier


def _settings_of(config: PlacesConfig) -> dict[str, dict[str, Any]]:
    kinds: dict[str, tuple[object, dict[str, Any]]] = {
        "search": (config.search, {}),
        "links": (config.osm, {"threshold": config.link_threshold, "min_confidence": config.link_min_confidence}),
        "embeddings": (config.embeddings, {"model": config.embeddings}),
    }
    return {kind: settings for kind, (is_on, settings) in kinds.items() if is_on}


def _sources(connection: Connection, config: PlacesConfig) -> dict[str, Source]:
    if config.osm is None:
        return {}
    if (version := catalog.latest_version(connection, config.osm)) is None:
        raise BadInputError(f"The OSM asset {config.osm} has no version. Clear fetch_osm with its downstream tasks.")
    return {"osm": Source(asset=config.osm, version=version.id, digest=version.digest)}


def _ensure_views(connection: Connection) -> None:
    ensure_tables(connection, LAYOUT)
    ensure_current(connection)
    search.ensure_objects(connection)
    if not exists(connection, LAYOUT.view("releases")):
        connection.execute(sql_file("places/releases"))
