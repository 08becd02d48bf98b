"""A folder laid out like Overture's bucket and STAC catalog, with generated releases and their changelogs."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from waypost.samples.overture_rows import KINDS, render, render_entries
from waypost.samples.overture_world import Places

_COMPARED = ("lon", "lat", "naming", "addressing")
_GEO = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}

Edit = Callable[[pa.Table], pa.Table]


@dataclass
class Mirror:
    root: Path
    files: int = 2
    row_group_rows: int = 18_000
    type: str = "place"
    releases: dict[str, Places] = field(default_factory=dict)

    @property
    def theme(self) -> str:
        return KINDS[self.type].theme

    @property
    def folder(self) -> str:
        return f"theme={self.theme}/type={self.type}"

    @property
    def catalog(self) -> Path:
        return self.root / "stac/catalog.json"

    @property
    def changelog(self) -> Path:
        return self.root / "changelog"

    def release_files(self, name: str) -> list[Path]:
        return sorted((self.root / "release" / name / self.folder).glob("*.parquet"))

    def publish(self, name: str, places: Places, base: str | None = None, edit: Edit = lambda rows: rows) -> None:
        """Write a release, with a changelog against `base` if given. `edit` may alter each row group."""
        self.releases[name] = places
        cells = np.array_split(places[np.argsort(places["lon"], kind="stable")], self.files)
        self.publish_tables(
            name,
            (
                map(edit, self._row_groups(_along_a_curve(cell), partial(render, kind=self.type)))
                for cell in cells
                if len(cell)
            ),
        )
        if base:
            self.write_changelog(name, self.releases[base], places)

    def publish_tables(self, name: str, files: Iterable[Iterable[pa.Table]]) -> None:
        """A release from any rows: each file as its row groups."""
        folder = self.root / "release" / name / self.folder
        shutil.rmtree(folder, ignore_errors=True)
        for nth, row_groups in enumerate(files):
            _write_parquet(
                folder / f"part-{nth:05}-{uuid.uuid5(uuid.NAMESPACE_URL, name)}-c000.zstd.parquet", row_groups
            )
        self._describe(name)

    def write_changelog(self, name: str, before: Places, after: Places) -> None:
        _, old, new = np.intersect1d(before["number"], after["number"], return_indices=True)
        differs = np.any([before[old][column] != after[new][column] for column in _COMPARED], axis=0)
        kinds = {
            "added": np.delete(after, new),
            "removed": np.delete(before, old),
            "data_changed": after[new][differs],
            "unchanged": after[new][~differs],
        }
        shutil.rmtree(self.changelog / name, ignore_errors=True)
        for kind, places in kinds.items():
            if len(places):
                path = self.changelog / name / self.folder / f"change_type={kind}/part-00000.zstd.parquet"
                _write_parquet(path, self._row_groups(_along_a_curve(places), partial(render_entries, kind=self.type)))

    def expire(self, name: str) -> None:
        """Its changelog stays."""
        for folder in ("release", "stac"):
            shutil.rmtree(self.root / folder / name)
        self._describe_root()

    def _row_groups(self, places: Places, renderer: Callable[[Places], pa.Table]) -> Iterator[pa.Table]:
        step = self.row_group_rows * -(-100_000 // self.row_group_rows)
        for start in range(0, len(places), step):
            rendered = renderer(places[start : start + step])
            yield from (
                rendered.slice(first, self.row_group_rows) for first in range(0, len(rendered), self.row_group_rows)
            )

    def _describe(self, name: str) -> None:
        stac, files = self.catalog.parent / name, self.release_files(name)
        for nth, path in enumerate(files):
            boxes = pq.read_table(path, columns=["bbox"], partitioning=None)["bbox"]
            bounds = (("xmin", pc.min), ("ymin", pc.min), ("xmax", pc.max), ("ymax", pc.max))
            asset = {"href": f"../../../../../{path.relative_to(self.root)}", "file:size": path.stat().st_size}
            item = {
                "bbox": [bound(pc.struct_field(boxes, side)).as_py() for side, bound in bounds],
                "properties": {"num_rows": len(boxes), "datetime": f"{name[:10]}T00:00:00Z"},
                "assets": {"aws": asset | {"type": "application/vnd.apache.parquet", "roles": ["data"]}},
            }
            _write_stac(stac / f"{self.theme}/{self.type}/{nth:05}/{nth:05}.json", "Feature", f"{nth:05}", [], item)
        items = [("item", f"./{nth:05}/{nth:05}.json") for nth in range(len(files))]
        _write_stac(
            stac / self.theme / self.type / "collection.json",
            "Collection",
            self.type,
            items,
            {"partition:file_count": len(files)},
        )
        _write_stac(
            stac / self.theme / "catalog.json", "Catalog", self.theme, [("child", f"./{self.type}/collection.json")], {}
        )
        versions = {"release:version": name, "schema:version": "2.0.0"}
        _write_stac(stac / "catalog.json", "Catalog", name, [("child", f"./{self.theme}/catalog.json")], versions)
        self._describe_root()

    def _describe_root(self) -> None:
        names = sorted((folder.name for folder in self.catalog.parent.iterdir() if folder.is_dir()), reverse=True)
        children = [("child", f"./{name}/catalog.json") for name in names]
        _write_stac(self.catalog, "Catalog", "Overture Releases", children, {"latest": names[0] if names else None})


def _along_a_curve(places: Places) -> Places:
    """Neighbours stay together, so that row groups have small boxes."""
    x, y = ((places["lon"] + 180) / 360 * 2**24).astype(np.int64), ((places["lat"] + 90) / 180 * 2**24).astype(np.int64)
    code = sum(((x >> bit & 1) << 2 * bit) | ((y >> bit & 1) << 2 * bit + 1) for bit in range(25))
    return places[np.argsort(code, kind="stable")]


def _write_parquet(path: Path, row_groups: Iterable[pa.Table]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    groups = iter(row_groups)
    first = next(groups)
    schema = first.schema.with_metadata({"geo": json.dumps(_GEO)} if "geometry" in first.schema.names else {})
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)


def _write_stac(path: Path, kind: str, name: str, links: list[tuple[str, str]], fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    listed = [{"rel": relation, "href": href, "type": "application/json"} for relation, href in links]
    path.write_text(
        json.dumps({"type": kind, "stac_version": "1.1.0", "id": name, "links": listed, **fields}, indent=1)
    )
