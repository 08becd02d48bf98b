"""Finding a statistic by its key, and writing it for people."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from waypost import clock

DASH = "\N{EN DASH}"


def lookup(document: Any, key: str) -> Any:
    """The value at a dotted key such as `problems.by_priority.1.distance`, or None."""
    for part in key.split("."):
        if isinstance(document, list):
            document = {str(nth): item for nth, item in enumerate(document)}
        document = document.get(part) if isinstance(document, dict) else None
    return document


def shown(value: Any, unit: str = "") -> str:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        value = ", ".join(map(str, value))
    if value is None or value == "" or isinstance(value, dict | list):
        return DASH
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{round(value, 2):,}" + (f"\N{NO-BREAK SPACE}{unit}" if unit else "")
    if isinstance(value, str) and value[10:11] == "T":
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    return f"{value.astimezone(clock.ZURICH):%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)


def in_words(name: object) -> str:
    return str(name).replace("_", " ").capitalize()
