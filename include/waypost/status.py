"""What is published, how fresh it is, and why."""

from typing import Any

from waypost import clock
from waypost.places.reporting import summary
from waypost.registry import catalog
from waypost.stops.metadata import data_meta, run_summary
from waypost.stops.record import Record
from waypost.store import generations
from waypost.store.database import Connection

Document = dict[str, Any]


def empty_status() -> Document:
    return {"stops": None, "places": None, "assets": {}, "pipelines": {}}


def read_status(connection: Connection) -> Document:
    places = generations.head(connection, "places").generation
    assets = {key: _asset(connection, key) for key in catalog.asset_keys(connection)}
    return empty_status() | {"stops": _stops(connection), "places": places and summary(places), "assets": assets}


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
    else:
        lines.append("Places: nothing is published yet.")
    if status["assets"]:
        lines.append("Assets:")
    for key, asset in status["assets"].items():
        held = f"version {asset['version']}, {asset['size']:,} bytes" if asset["version"] else "no version"
        checked = f", confirmed {_minute(asset['last_success_at'])}" if asset["last_success_at"] else ""
        lines.append(f"  {key}: {held}{checked}" + (f". STALE: {asset['error']}" if asset["stale"] else ""))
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


def _asset(connection: Connection, key: str) -> Document:
    version = catalog.latest_version(connection, key)
    attempt, success = catalog.last_fetch(connection, key), catalog.last_success(connection, key)
    return {
        "version": version and version.id,
        "digest": version and version.digest,
        "size": version and version.size,
        "changed_at": version and clock.iso(version.created_at),
        "last_success_at": success and clock.iso(success.finished_at),
        "last_outcome": attempt and attempt.outcome,
        "stale": bool(attempt and not attempt.succeeded),
        "error": attempt and attempt.error,
    }


def _minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
