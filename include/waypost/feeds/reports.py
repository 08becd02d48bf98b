"""A pipeline run's report, for people."""

from collections.abc import Mapping
from typing import Any

Report = Mapping[str, Any]

_LABELS = {
    "merge": "Merging",
    "renamed": "Ids renamed",
    "rows_already_given": "Rows that an earlier feed gave",
    "files_already_given": "Files that an earlier feed gave",
    "stop_names": "Stop overrides",
    "route_metadata": "Route overrides",
    "applied": "Applied",
    "unmatched": "Ids that match nothing",
    "followed": "Ids that were followed to today's",
    "followed_parents": "Stations that were followed to today's ids",
    "lost": "Ids whose stop or route is gone",
    **{
        f"followed_{kind}s": f"Ids of {kind}s that were followed to today's"
        for kind in ("route", "stop", "trip", "service")
    },
    "removed": "Removals",
    "mended": "Mended after them",
    **{f"unmatched_{kind}s": f"Unknown {kind}s" for kind in ("route", "stop", "trip", "service")},
    "steps": "What your steps returned",
    "rows": "Rows",
    "entities": "Entities published",
    "removed_entities": "Entities that the schedule's removals dropped",
    "missing_inputs": "Inputs without a version",
    "incomplete": "Parts dropped for lack of a required field",
    "unknown_trips": "Trips that the schedule lacks",
    "unknown_stops": "Stops that the schedule lacks",
    "expired": "Entities dropped as too old",
    "count": "Count",
    "ids": "Examples",
    **dict.fromkeys(("unchanged", "rolled_back", "rejected", "pinned"), "Why nothing was published"),
}
_REALTIME_WARNINGS = ("incomplete", "unknown_trips", "unknown_stops", "expired")
_SHOWN_APART = ("warnings", "integrity_errors", "validation", "changes")


def warnings_in(report: Report) -> list[str]:
    """What went wrong without failing the run."""
    validator = [one["message"] for one in report.get("validation", {}).get("notices", ()) if "message" in one]
    realtime = [f"{_LABELS[key]}." for key in _REALTIME_WARNINGS if _arranged(report.get(key))]
    return [*report.get("integrity_errors", ()), *report.get("warnings", ()), *validator, *realtime]


def arranged(report: Report) -> dict[str, Any]:
    """The rest of it under headings, without what is empty."""
    return dict(_arranged({key: value for key, value in report.items() if key not in _SHOWN_APART}))


def _arranged(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {_LABELS.get(key, key): found for key, one in value.items() if (found := _arranged(one))}
