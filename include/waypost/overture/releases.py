"""Release names, their order, and their files."""

import re
from dataclasses import dataclass
from datetime import date

from waypost.registry.locations import redact

RELEASE_NAME = r"(\d{4}-\d\d-\d\d)(?:-[a-z]+)?\.(\d+)"
# In the name of a release that is made of plain files.
PLAIN = "-files."


@dataclass(frozen=True)
class File:
    location: str
    rows: int | None = None
    size: int | None = None

    @property
    def name(self) -> str:
        return redact(self.location).rpartition("/")[2]


def is_release(name: str) -> bool:
    return re.fullmatch(RELEASE_NAME, name) is not None


def release_order(name: str) -> tuple[date, int]:
    day, _, patch = name.rpartition(".")
    return date.fromisoformat(day[:10]), int(patch)


def is_older(name: str, than: str) -> bool:
    """Plain files have no order: whichever are there are the ones that their owner wants."""
    return PLAIN not in name + than and release_order(name) < release_order(than)


def release_day(name: str) -> date:
    return release_order(name)[0]
