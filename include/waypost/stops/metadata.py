"""`data_meta.json`, and the parts of `stats.json` that are projected from it."""

from datetime import datetime
from typing import Any

from waypost import clock
from waypost.stops.record import Record

Document = dict[str, Any]

STATS_VERSION = "1.1"
_LABELS = {"atlas": "ATLAS", "gtfs": "GTFS"}


def data_meta(record: Record, published_at: datetime | None) -> Document:
    preprocessed_at = clock.iso(record.preprocessed_at)
    sources = {
        role: {
            "label": label,
            "url": record.sources[role].url,
            "probe_ok": not record.sources[role].stale_because,
            **vars(record.sources[role].response),
            f"{role}_downloaded_at": preprocessed_at,
            "version": record.sources[role].version,
            "stale": bool(record.sources[role].stale_because),
            "error": record.sources[role].stale_because,
        }
        for role, label in _LABELS.items()
    }
    return {
        "preprocessing_sources": {**sources, "preprocessing_completed_at": preprocessed_at},
        "last_overpass_query_at": clock.iso(record.sources["osm"].fetched_at),
        "last_pipeline_data_import_ended_at": clock.iso(published_at),
        "last_run_type": record.run_type,
        **run_summary(record),
    }


def run_summary(record: Record) -> Document:
    return {
        "run_type": record.run_type,
        "reason": record.reason,
        "explanation": record.explanation,
        "refresh_scope_tables_rewritten": record.tables_rewritten,
        "refresh_scope_tables_reused": record.tables_reused,
        "stale_sources": record.stale_sources,
    }


def statistics_header(record: Record, published_at: datetime | None, computed_at: datetime) -> Document:
    meta = data_meta(record, published_at)
    downloads = {role: _download(meta["preprocessing_sources"][role], role) for role in _LABELS}
    downloaded_at = downloads["atlas"]["downloaded_at"]
    return {
        "stats_computed_at": clock.iso(computed_at),
        "version": STATS_VERSION,
        "last_pipeline_data_import_ended_at": meta["last_pipeline_data_import_ended_at"],
        "last_overpass_query_at": meta["last_overpass_query_at"],
        "atlas_filtering": {"downloaded_at": downloaded_at.partition(" ")[0], **record.facts["atlas_filtering"]},
        "gtfs_atlas": record.facts["gtfs_atlas"],
        "source_downloads": downloads,
        "stale_sources": record.stale_sources,
    }


def _download(source: Document, role: str) -> Document:
    minute = f"{datetime.fromisoformat(source[f'{role}_downloaded_at']):%Y-%m-%d %H:%M}"
    return {
        "downloaded_at": minute,
        f"{role}_downloaded_at": minute,
        **{key: source[key] for key in ("etag", "last_modified", "download_filename", "final_url", "stale")},
    }
