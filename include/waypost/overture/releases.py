"""Release names, their order, and their files."""

import re
from dataclasses import dataclass
from datetime import date

from waypost.registry.locations import redact

RELEASE_NAME = r"(\d{4}-\d\d-\d\d)(?:-[a-z]+)?\.(\d+)"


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


def release_day(name: str) -> date:
    return release_order(name)[0]
