"""The area to keep: boxes, which may cross the antimeridian, a polygon, or the planet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waypost.formats.tabular.geojson import read_polygons
from waypost.formats.tabular.text import as_text
from waypost.overture.settings import OvertureConfig
from waypost.overture.storage import read_document
from waypost.registry.locations import redact
from waypost.store.digests import fingerprint

Box = tuple[float, float, float, float]
Degrees = NDArray[np.float64]
Mask = NDArray[np.bool_]
_PLANET = (-180.0, -90.0, 180.0, 90.0)


@dataclass(frozen=True)
class Area:
    """Edges are inside."""

    box: Box
    # A shapely geometry within the box.
    outline: Any = None

    @classmethod
    def configured(cls, config: OvertureConfig) -> Area:
        if not isinstance(config.area, str):
            return cls(config.area[0]) if len(config.area) == 1 else cls._of_boxes(config.area)
        if config.area == "planet":
            return cls(_PLANET)
        label = f"The area {redact(config.area)}"
        outline = read_polygons(as_text(read_document(config.area), label), label).normalize()
        return cls(outline.bounds, outline)

    @classmethod
    def _of_boxes(cls, boxes: Sequence[Box]) -> Area:
        import shapely

        outline = shapely.union_all([shapely.box(*part) for box in sorted(boxes) for part in _without_crossing(box)])
        return cls(outline.bounds, outline.normalize())

    @classmethod
    def described_by(cls, description: dict[str, Any]) -> Area:
        if "geometry" not in description:
            return cls(tuple(description["box"]))
        import shapely

        return cls(tuple(description["box"]), shapely.geometry.shape(description["geometry"]))

    @property
    def description(self) -> dict[str, Any]:
        """The area as the plan stores it, so that every task of a run uses the same one."""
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

    def contains(self, lon: Degrees, lat: Degrees) -> Mask:
        inside = np.zeros(len(lon), bool)
        for west, south, east, north in _without_crossing(self.box):
            inside |= (lon >= west) & (lon <= east) & (lat >= south) & (lat <= north)
        if self.outline:
            import shapely

            inside[inside] = shapely.intersects_xy(self._prepared(), lon[inside], lat[inside])
        return inside

    def meets(self, wkb: Callable[[Mask], NDArray[Any]], bounds: Sequence[Degrees]) -> Mask:
        """Which shapes intersect it. `wkb` gives those that their bounds, which may be NaN, leave in doubt."""
        if self == Area(_PLANET):
            return np.ones(len(bounds[0]), bool)
        left, bottom, right, top = bounds
        inside, apart = np.zeros(len(left), bool), np.ones(len(left), bool)
        for west, south, east, north in _without_crossing(self.box):
            inside |= (left >= west) & (right <= east) & (bottom >= south) & (top <= north) & (left <= right)
            apart &= ((right < west) | (left > east)) & (left <= right) | (top < south) | (bottom > north)
        if (doubtful := ~apart if self.outline else ~apart & ~inside).any():
            import shapely

            inside[doubtful] = shapely.intersects(self._prepared(), shapely.from_wkb(wkb(doubtful)))
        return inside

    def _prepared(self) -> Any:
        """A copy, because a prepared geometry is not safe to share between threads."""
        import shapely

        boxes = [shapely.box(*part) for part in _without_crossing(self.box)]
        shape = shapely.from_wkb(self.outline.wkb) if self.outline else shapely.MultiPolygon(boxes)
        shapely.prepare(shape)
        return shape


def _without_crossing(box: Sequence[float]) -> list[Box]:
    west, south, east, north = box
    return [(west, south, east, north)] if west <= east else [(west, south, 180, north), (-180, south, east, north)]
