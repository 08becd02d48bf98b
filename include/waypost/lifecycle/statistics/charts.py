"""Charts as plain marks, which a page and a PDF both draw. A tone is one of the console's colours."""

from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["accent", "muted", "rule", "good", "warn", "bad"]


@dataclass(frozen=True)
class Line:
    points: list[tuple[float, float]]
    tone: Tone
    width: float = 1
    is_dashed: bool = False
    title: str = ""


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    tone: Tone
    opacity: float = 1
    title: str = ""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True)
class Chart:
    """From its top left."""

    title: str
    note: str
    width: float
    height: float
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
