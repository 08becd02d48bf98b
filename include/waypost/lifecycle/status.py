"""What is published, how fresh it is, and why."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from waypost import clock
from waypost.config import Config
from waypost.lifecycle import datasets, expiry, leftovers
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.going_back import ways_back
from waypost.lifecycle.health import STATES, Health, health_of
from waypost.lifecycle.survey import Survey
from waypost.registry import catalog
from waypost.registry.health import AssetState, asset_states
from waypost.store.database import Connection


def read_status(connection: Connection | None, config: Config, knows_config: bool = True) -> Document:
    """Without a connection, that of a deployment which has never run. An unreadable file has removed nothing."""
    status: Document = {"datasets": {}, "assets": {}, "pipelines": {}, "removed": {}}
    survey = Survey(connection, config) if connection else None
    if connection:
        counts = catalog.count_versions(connection)
        status["assets"] = {one.key: _asset(config, one, counts.get(one.key, 0)) for one in asset_states(connection)}
    if connection and knows_config:
        status["removed"] = {one.name: one.described() for one in leftovers.find(connection, config)}
    stale = {key: asset["stale_because"] for key, asset in status["assets"].items() if asset["stale"]}
    for dataset in datasets.all_in(config):
        health = health_of(survey, dataset, stale) if survey else Health()
        *sections, last = dataset.status_path
        details = dataset.details(survey, health.head.generation) if survey else None
        if details or not sections:
            (status.setdefault(sections[0], {}) if sections else status)[last] = details
        if health.head.generation or not dataset.unconfigured_because:
            status["datasets"][dataset.name] = _dataset(survey, dataset, health)
        for key in dataset.output_assets if health.behind_because else ():
            stale[key] = f"{dataset.name} is behind. {' '.join(health.behind_because)}"
            status["assets"].get(key, {}).update(stale=True, stale_because=stale[key])
    return status


def details_of(status: Document, dataset: Dataset) -> Document | None:
    found: Any = status
    for key in dataset.status_path:
        found = found.get(key)
    return found or None


def _dataset(survey: Survey | None, dataset: Dataset, health: Health) -> Document:
    served = health.head.generation
    findings = survey.findings[dataset.name] if survey and dataset.has_dag else []
    ways = ways_back(dataset, served, survey.kept[dataset.name], survey.withdrawn) if survey else []
    return {
        "state": health.state,
        "reasons": health.reasons(),
        "reasons_by_state": {state: reasons for state in STATES if (reasons := health.reasons([state]))},
        "findings": [asdict(finding) for finding in findings],
        "outlook": expiry.outlook(served),
        "generation": served and served.id,
        "published_at": clock.iso(served.published_at if served else None),
        "held_generation": health.held and health.held.id,
        "is_rolled_back": bool(health.reasons(["pinned", "rolled_back"])),
        "rolled_back_at": clock.iso(survey.rolled_back_at.get(dataset.name)) if survey else None,
        "ways_back": [
            {"generation": one.id, "label": dataset.label(one), "published_at": clock.iso(one.published_at)}
            for one in ways
        ],
        "dag": plain(health.dag),
        "last_run": plain(health.last_run),
    }


def plain(row: object) -> Document | None:
    """A dataclass of flat values, for JSON."""
    return (
        {key: clock.iso(one) if isinstance(one, datetime) else one for key, one in vars(row).items()} if row else None
    )


def _asset(config: Config, state: AssetState, versions: int) -> Document:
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
        "versions": versions,
    }
