"""The area to keep: a box, which may cross the antimeridian, a polygon, or the planet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waypost.config import PlacesConfig
from waypost.overture.storage import read_document
from waypost.registry.locations import redact
from waypost.store.digests import fingerprint
from waypost.tabular.geojson import read_polygons
from waypost.tabular.text import as_text

Box = tuple[float, float, float, float]
Degrees = NDArray[np.float64]


@dataclass(frozen=True)
class Area:
    """Edges are inside."""

    box: Box
    # A shapely geometry within the box.
    outline: Any = None

    @classmethod
    def configured(cls, config: PlacesConfig) -> "Area":
        if not isinstance(config.area, str):
            return cls(config.area)
        if config.area == "planet":
            return cls((-180.0, -90.0, 180.0, 90.0))
        label = f"The area {redact(config.area)}"
        outline = read_polygons(as_text(read_document(config.area), label), label).normalize()
        return cls(outline.bounds, outline)

    @classmethod
    def described_by(cls, description: dict[str, Any]) -> "Area":
        if "geometry" not in description:
            return cls(tuple(description["box"]))
        import shapely

        return cls(tuple(description["box"]), shapely.geometry.shape(description["geometry"]))

    @property
    def description(self) -> dict[str, Any]:
        """As the plan stores it, so that every task of a run uses the same area."""
        outline = {"geometry": self.outline.__geo_interface__} if self.outline else {}
        return {"box": list(self.box), **outline}

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.description)

    def overlaps(self, box: Sequence[float]) -> bool:
        parts = _without_crossing(box)
        if self.outline:
            import shapely

            # An envelope may also be a point or a line.
            return any(self.outline.intersects(shapely.MultiPoint([part[:2], part[2:]]).envelope) for part in parts)
        return any(
            west <= other[2] and other[0] <= east and south <= other[3] and other[1] <= north
            for west, south, east, north in _without_crossing(self.box)
            for other in parts
        )

    def contains(self, lon: Degrees, lat: Degrees) -> NDArray[np.bool_]:
        inside = np.zeros(len(lon), bool)
        for west, south, east, north in _without_crossing(self.box):
            inside |= (lon >= west) & (lon <= east) & (lat >= south) & (lat <= north)
        if self.outline:
            import shapely

            # A prepared geometry is not safe to share between threads, so each call prepares a copy.
            outline = shapely.from_wkb(self.outline.wkb)
            shapely.prepare(outline)
            inside[inside] = shapely.intersects_xy(outline, lon[inside], lat[inside])
        return inside


def _without_crossing(box: Sequence[float]) -> list[Box]:
    west, south, east, north = box
    return [(west, south, east, north)] if west <= east else [(west, south, 180, north), (-180, south, east, north)]
