"""The templates, which the console and the report of `waypost match` share."""

from datetime import datetime
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from waypost import clock
from waypost.diffs import wording
from waypost.stats.stops_sections import PRIORITIES, PROBLEM_TYPES
from waypost.stats.values import DASH, in_words, shown

STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
STATIC["plotly.min.js"] = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def ago(moment: datetime | str | None) -> str:
    if not moment:
        return DASH
    seconds = (clock.now() - (datetime.fromisoformat(moment) if isinstance(moment, str) else moment)).total_seconds()
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= length), ("second", 1))
    count = max(0, int(seconds // length))
    return f"{count} {unit}{'s' * (count != 1)} ago"


templates = Environment(
    loader=PackageLoader("waypost.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {"shown": shown, "in_words": in_words, "ago": ago}
templates.globals |= {"wording": wording, "PRIORITIES": PRIORITIES, "PROBLEM_TYPES": PROBLEM_TYPES}
