"""Choose the run type by comparing what is held with what is published."""

from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, ConfigDict, StrictBool

from waypost.config import Config
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.stops import tables
from waypost.stops.build import STATIC_ROLES, artifacts_in, source_name
from waypost.stops.record import Record, RunType, Source
from waypost.stops.sources import held_sources
from waypost.store import generations
from waypost.store.database import Connection
from waypost.store.generations import Generation
from waypost.store.layout import ensure_tables, has_rows

DAMAGE_REASONS = ("artifacts_missing", "static_table_missing", "static_table_empty")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    force_full_refresh: StrictBool = False
    force_download: StrictBool = False
    allow_shrink: StrictBool = False


@dataclass(frozen=True)
class _Choice:
    run_type: RunType
    reason: str
    explanation: str


def plan(connection: Connection, home: Home, config: Config, options: Options, run_id: str, day: date) -> Generation:
    """Begin a generation from the latest versions, rather than those that this run fetched.

    A run that is cleared days later thus cannot plan to publish old data over new.
    """
    recreated = ensure_tables(connection, tables.LAYOUT)
    head = generations.head(connection, "stops")
    sources = held_sources(connection, config)
    if absent := [key for role, key in config.stops.asset_keys.items() if role not in sources]:
        raise RefusedError(f"No version of {', '.join(absent)} has been fetched.")

    published = Record.of(head.generation) if head.generation else None
    choice = _Choice("complete", "first_run", "It is the first run.")
    if head.generation and published:
        choice = (
            _need_to_preprocess(home, config, options, sources, published, day)
            or _need_to_rewrite(connection, options, head.generation, recreated)
            or _Choice("atlas_cached", "unchanged", "ATLAS and GTFS are unchanged, and the static tables hold data.")
        )
    reused = tables.STATIC if choice.run_type == "atlas_cached" else ()
    record = Record(
        run_type=choice.run_type,
        reason=choice.reason,
        explanation=choice.explanation,
        day=day,
        border_tolerance_metres=config.stops.border_tolerance_m,
        allow_shrink=options.allow_shrink,
        sources=sources,
        tables_rewritten=[table.name for table in tables.LAYOUT.tables if table not in reused],
        tables_reused=tables.names(reused),
        preprocessed_at=published.preprocessed_at if published and choice.run_type != "complete" else None,
    )
    return generations.begin(connection, "stops", head, run_id, record.model_dump(mode="json"))


def _need_to_preprocess(
    home: Home, config: Config, options: Options, sources: dict[str, Source], published: Record, day: date
) -> _Choice | None:
    if options.force_download:
        return _Choice("complete", "force_download", "The run was triggered with force_download.")
    if changed := [role for role in STATIC_ROLES if sources[role].digest != published.sources[role].digest]:
        assets = " and ".join(sources[role].asset for role in changed)
        return _Choice("complete", "_and_".join(changed) + "_changed", f"{assets} changed since the published run.")
    if config.stops.border_tolerance_m != published.border_tolerance_metres:
        return _Choice("complete", "border_changed", "border_tolerance_m changed since the published run.")
    if published.valid_until and published.valid_until < day:
        return _Choice("complete", "platforms_expired", f"ATLAS rows expired on {published.valid_until}.")
    if published.artifacts["atlas"] != source_name("atlas", sources["atlas"].digest):
        return _Choice("complete", "rules_changed", "Another version of Waypost built the published tables.")
    if lost := [kind for kind in (*STATIC_ROLES, "official") if not artifacts_in(home).find(published.artifacts[kind])]:
        return _Choice("complete", "artifacts_missing", f"Cached artifacts are missing or damaged: {', '.join(lost)}.")
    return None


def _need_to_rewrite(
    connection: Connection, options: Options, published: Generation, recreated: list[str]
) -> _Choice | None:
    if options.force_full_refresh:
        return _Choice("atlas_cached_bootstrap", "forced", "A full refresh was forced.")
    dropped = generations.missing_tables(connection, tables.LAYOUT, published.id)
    lost = {*dropped, *(name for name in recreated if name in tables.REQUIRED_STATIC)}
    if missing := [name for name in tables.names(tables.STATIC) if name in lost]:
        return _Choice("atlas_cached_bootstrap", "static_table_missing", f"Missing: {', '.join(missing)}.")
    if empty := [name for name in tables.REQUIRED_STATIC if not has_rows(connection, tables.LAYOUT.view(name))]:
        return _Choice("atlas_cached_bootstrap", "static_table_empty", f"Empty: {', '.join(empty)}.")
    return None
