"""What is published, how fresh it is, and why."""

from typing import Any

from waypost import clock
from waypost.config import Config
from waypost.places.reporting import summary
from waypost.registry import catalog, runs, windows
from waypost.registry.health import AssetState, asset_states
from waypost.stops.metadata import data_meta, run_summary
from waypost.stops.record import Record
from waypost.store import generations
from waypost.store.database import Connection

Document = dict[str, Any]


def empty_status() -> Document:
    return {"stops": None, "places": None, "assets": {}, "pipelines": {}}


def read_status(connection: Connection, config: Config) -> Document:
    places = generations.head(connection, "places").generation
    counts, open_windows = catalog.count_versions(connection), windows.open_windows(connection)
    return {
        "stops": _stops(connection),
        "places": places and summary(places),
        "assets": {
            state.key: describe_asset(config, state) | {"versions": counts.get(state.key, 0)}
            for state in asset_states(connection)
        },
        "pipelines": {
            name: describe_pipeline(connection, config, name, name in open_windows) for name in config.pipelines
        },
    }


def render_status(status: Document) -> str:
    lines = ["Stops: nothing is published yet."]
    if stops := status["stops"]:
        rewritten, reused = stops["refresh_scope_tables_rewritten"], stops["refresh_scope_tables_reused"]
        lines = [
            f"Stops: generation {stops['generation']}, published {_minute(stops['published_at'])}"
            f" ({stops['age_seconds'] / 3600:.1f} hours ago)",
            f"  {stops['run_type']} ({stops['reason']}): {stops['explanation']}",
            f"  {len(rewritten)} tables rewritten, {len(reused)} reused",
        ]
        if stops["stale_sources"]:
            lines.append(f"  Built from stale sources: {', '.join(stops['stale_sources'])}")
    if places := status["places"]:
        why = f" ({places['fallback_reason']})" if places["fallback_reason"] else ""
        counts = ", ".join(
            f"{places[name]:,} {name}" for name in ("added", "changed", "removed") if places[name] is not None
        )
        lines += [
            f"Places: release {places['release']}, {places['lag_days']} days old,"
            f" published {_minute(places['published_at'])}",
            f"  {places['mode']}{why}: {places['explanation']}",
            f"  {places['row_count']:,} places" + (f": {counts}" if counts else ""),
        ]
        lines += [
            f"  {kind}: {tally['recomputed']:,} recomputed, {tally['kept']:,} kept"
            for kind, tally in places["derived"].items()
        ]
    else:
        lines.append("Places: nothing is published yet.")
    if status["assets"]:
        lines.append("Assets:")
    for key, asset in status["assets"].items():
        held = f"version {asset['version']}, {asset['size']:,} bytes" if asset["version"] else "no version"
        checked = f", confirmed {_minute(asset['last_success_at'])}" if asset["last_success_at"] else ""
        trouble = (
            f". STALE: {asset['stale_because']}" if asset["stale"] else f". {asset['error']}" * bool(asset["error"])
        )
        lines.append(f"  {key}: {held}{checked}{trouble}")
    if status["pipelines"]:
        lines.append("Pipelines:")
    for name, pipeline in status["pipelines"].items():
        last = pipeline["last_run"]
        parts = [f"run {last['id']} of {_minute(last['started_at'])} {last['state']}" if last else "no run yet"]
        parts += [f"waiting for {', '.join(pipeline['waiting_for'])}"] * bool(pipeline["waiting_for"])
        parts += ["a run is due"] * pipeline["window_open"] + ([last["error"]] if last and last["error"] else [])
        lines.append(f"  {name}: {'; '.join(parts)}")
    return "\n".join(lines)


def _stops(connection: Connection) -> Document | None:
    published = generations.head(connection, "stops").generation
    if published is None or published.published_at is None:
        return None
    record = Record.of(published)
    return {
        **run_summary(record),
        "generation": published.id,
        "predecessor": published.predecessor,
        "run_id": published.run_id,
        "published_at": clock.iso(published.published_at),
        "age_seconds": round((clock.now() - published.published_at).total_seconds()),
        "last_overpass_query_at": data_meta(record, published.published_at)["last_overpass_query_at"],
        "versions": {source.asset: source.version for source in record.sources.values()},
    }


def describe_asset(config: Config, state: AssetState) -> Document:
    reason = state.stale_because(config.wiring.assets[state.key]) if state.key in config.wiring.assets else None
    return {
        "version": state.version,
        "digest": state.digest,
        "fingerprint": state.facts.get("fingerprint"),
        "size": state.size,
        "changed_at": clock.iso(state.changed_at),
        "last_success_at": clock.iso(state.last_success_at),
        "last_outcome": state.last_outcome,
        "header_age_seconds": state.header_age_seconds and round(state.header_age_seconds),
        "stale": bool(reason),
        "stale_because": reason,
        "error": state.error,
    }


def describe_pipeline(connection: Connection, config: Config, name: str, has_open_window: bool) -> Document:
    last = next(iter(runs.recent(connection, name)), None)
    return {
        "kind": config.pipelines[name].kind,
        "window_open": has_open_window,
        "has_failed": bool(last and last.state == "failed"),
        "waiting_for": runs.waiting_for(config, runs.take_snapshot(connection, config, name)),
        "last_run": last and describe_run(last),
    }


def describe_run(run: runs.Run) -> Document:
    times = {"started_at": clock.iso(run.started_at), "finished_at": clock.iso(run.finished_at)}
    fields = ("id", "state", "causes", "dag_run_id", "slots", "outputs", "report", "error")
    return {name: getattr(run, name) for name in fields} | times


def _minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
