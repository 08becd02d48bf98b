"""The status as lines for people: one for each dataset, or all that is known of one."""

from collections.abc import Iterator
from textwrap import shorten

from waypost.config import Config
from waypost.lifecycle import actions, datasets
from waypost.lifecycle.choices import Row, choices_of
from waypost.lifecycle.dataset import Dataset, Document
from waypost.lifecycle.health import by_urgency
from waypost.lifecycle.statistics.values import shown
from waypost.lifecycle.status import details_of
from waypost.lifecycle.survey import Survey
from waypost.store.database import Connection
from waypost.words import counted

_REASON_WIDTH = 160
_MOST_LISTED = 5


def overview(status: Document, config: Config) -> str:
    """What needs attention comes first."""
    listed = [(name, told) for name, told in status["datasets"].items() if name not in status["removed"]]
    lines = [
        f"{_heading(name, told)}. {_in_brief(told)}".removesuffix(". ")
        for name, told in sorted(listed, key=lambda pair: by_urgency(pair[1]["state"]))
    ]
    inputs = {key: status["assets"][key] for key in config.assets if key in status["assets"]}
    troubled = [_asset(key, asset) for key, asset in inputs.items() if asset["stale"] or asset["error"]]
    lines += [f"Asset {shorten(line, 2 * _REASON_WIDTH)}" for line in troubled[:_MOST_LISTED]]
    if more := troubled[_MOST_LISTED:]:
        lines.append(f"{counted(len(more), 'more asset is', 'more assets are')} stale or failing.")
    lines += [f"{name}: {removed(name, told)}" for name, told in status["removed"].items()]
    known = {*status["datasets"], *status["removed"]}
    if unused := [one.name for one in datasets.all_in(config) if one.name not in known]:
        lines.append(f"Not set up: {', '.join(unused)}")
    if listed or inputs:
        lines.append("`waypost status NAME` tells the rest, of a dataset or an asset.")
    return "\n".join(lines)


def in_full(connection: Connection | None, status: Document, config: Config, name: str) -> str:
    if name in status["removed"]:
        return f"{name}: {removed(name, status['removed'][name])}"
    if name not in status["datasets"]:
        return _asset(name, status["assets"].get(name))
    dataset, told = config.datasets[name], status["datasets"][name]
    details, warnings = details_of(status, dataset), [one for one in told["findings"] if one["level"] == "warning"]
    lines = [
        *told["reasons"],
        *(_hold(connection, dataset, told["held_generation"]) if connection and told["held_generation"] else ()),
        *(change["text"] for change in told["outlook"]),
        *(dataset.describe(details) if details else ()),
        *(f"Warning: {finding['message']}" for finding in warnings),
    ]
    if ways := [f"{one['generation']} of {shown(one['published_at'])}" for one in told["ways_back"]]:
        lines.append(f"Can go back to generation {', '.join(ways)}")
    lines += [f"Input {_asset(key, status['assets'].get(key))}" for key in dataset.input_assets]
    outputs = {key: status["assets"].get(key) for key in dataset.output_assets}
    lines += [f"Output {_asset(key, asset and asset | {'stale': False})}" for key, asset in outputs.items()]
    for one in actions.recent(connection, name, _MOST_LISTED) if connection else ():
        lines.append(f"{shown(one.at)}, {one.author}: {one.outcome}" + (f" Note: {one.note!r}" if one.note else ""))
    return "\n".join([_heading(name, told), *(f"  {line}" for line in lines)])


def warnings_of(status: Document) -> list[str]:
    """For a report of the served figures, why they may not be the latest."""
    label = {"held": "A new result is held and not served, so this report leaves it out. The check found: "}
    return [
        f"{name}: {label.get(state, '')}{' '.join(reasons)}"
        for name, told in status["datasets"].items()
        for state, reasons in told["reasons_by_state"].items()
        if state not in ("running", "empty")
    ]


def removed(name: str, told: Document) -> str:
    return f"no longer configured, and keeps {told['bytes']:,} bytes. `waypost drop {name}` deletes them."


def _heading(name: str, told: Document) -> str:
    served = f", generation {told['generation']} of {shown(told['published_at'])}" if told["generation"] else ""
    return f"{name}: {told['state']}{served}"


def _in_brief(told: Document) -> str:
    warnings = sum(one["level"] == "warning" for one in told["findings"])
    notes = [*told["reasons"], *(change["text"] for change in told["outlook"])]
    notes += [f"{counted(warnings, 'warning')}."] if warnings else []
    return shorten(notes[0], _REASON_WIDTH) + (f" (+{len(notes) - 1})" if notes[1:] else "") if notes else ""


def _hold(connection: Connection, dataset: Dataset, held: int) -> Iterator[str]:
    choices = choices_of(Survey(connection, dataset.config, [dataset]), dataset)
    rows = [Row("", "Served", "Held"), *choices.figures.get(held, ())]
    width = max(len(row.label) for row in rows)
    yield from (f"  {row.label:{width}}  {row.served:>14}  {row.other:>14}" for row in rows)
    yield f"`waypost approve {dataset.name}` serves what is held. {choices.loss or ''}".strip()
    faulty = " and ".join(choices.new_inputs[role] for role in choices.at_fault)
    yield f"`waypost reject {dataset.name}` discards it{f', and keeps {faulty} out' if faulty else ''}."


def _asset(key: str, asset: Document | None) -> str:
    if asset is None:
        return f"{key}: no version"
    latest = f"version {asset['version']}, {asset['size']:,} bytes" if asset["version"] else "no version"
    checked = f", confirmed {shown(asset['last_success_at'])}" if asset["last_success_at"] else ""
    trouble = f"STALE: {asset['stale_because']}" if asset["stale"] else asset["error"]
    return f"{key}: {latest}{checked}" + (f". {trouble}" if trouble else "")
