"""A few thousand rows of a release, read before it is loaded: its shapes, its size, and how much of it changed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import shapely

from waypost.errors import BadInputError
from waypost.overture import links, row_keys
from waypost.overture.area import Area
from waypost.overture.parquet_files import DamagedError, OpenFile
from waypost.overture.plan import DIMENSIONS, Form, Loaded, Plan
from waypost.overture.releases import File
from waypost.overture.rows import read_inside
from waypost.overture.schema import kind_of
from waypost.overture.settings import OvertureConfig
from waypost.overture.shapes import Entry
from waypost.store.artifacts import Artifacts
from waypost.store.duck import Duck

_ROW_GROUPS, _ROWS = 6, 2000
_ROWS_FOR_SHAPES = 400
# A row's header and its index entries.
_OVERHEAD_BYTES = 250
_GEOMETRIES = ("points", "lines", "polygons")


@dataclass(frozen=True)
class Sample:
    batches: list[pa.RecordBatch]

    @classmethod
    def of(cls, config: OvertureConfig, plan: Plan) -> Sample:
        files = zip(links.files_of(config, plan, plan.partitions), plan.partitions, strict=True)
        groups = [(file, nth) for file, partition in files for nth in partition.row_groups]
        chosen = groups[:: -(-len(groups) // _ROW_GROUPS)]
        return cls([batch for file, nth in chosen for batch in _first_rows(file, nth, plan)])

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries of `sources`."""
        return [
            entry
            for batch in self.batches
            if "sources" in batch.schema.names and kind_of(batch.schema.field("sources")) == "sources"
            for entry in pc.list_flatten(batch["sources"][:_ROWS_FOR_SHAPES]).to_pylist()
        ]

    def bytes_a_row(self) -> float:
        """JSON's keys take about as much as its values."""
        return _OVERHEAD_BYTES + 2 * int(sum(one.nbytes for one in self.batches)) / max(sum(map(len, self.batches)), 1)

    def changed_shares(self, duck: Duck, artifacts: Artifacts, form: Form, before: Loaded) -> tuple[list[float], float]:
        """Of its held rows, those whose core differs and those that differ at all. Then the share that is held.

        The changelog cannot tell, since it leaves `sources` and `confidence` out.
        """
        if not self.batches:
            return [0, 0], 1
        row_keys.attach_keys(duck, artifacts, "held", before)
        keys = [row_keys.keys_of(batch, form) for batch in self.batches]
        duck.create("sample", pa.concat_tables(keys))
        shares = (f"coalesce(avg((sample.{name} <> held.{name})::INTEGER), 0)" for name in ("core_hash", "hash"))
        ((held, *differing),) = duck.execute(f"SELECT count(*), {', '.join(shares)} FROM sample JOIN held USING (id)")
        return differing, min(1, held / duck.count("sample"))


def require_type(opened: OpenFile, row_group: int, kind: str) -> None:
    """Plain files do not say what they hold, and may be the wrong download."""
    names = opened.parquet.schema_arrow.names
    wkb = next(opened.batches([row_group], ["geometry"], _ROWS_FOR_SHAPES))["geometry"]
    with suppress(TypeError):
        shapes = shapely.from_wkb(getattr(wkb, "storage", wkb).to_pylist(), on_invalid="ignore")
        found = set(shapely.get_dimensions(shapes).tolist()) - {-1}
        if (abs(shapely.get_coordinates(shapes)) > (360, 90)).any():
            raise BadInputError(
                f"The coordinates of {opened.file.name} are not WGS 84 degrees. Export it in EPSG:4326."
            )
        if found and kind in DIMENSIONS and "type" not in names and DIMENSIONS[kind] not in found:
            raise BadInputError(
                f"{opened.file.name} holds {_GEOMETRIES[max(found)]}, and the type {kind} has"
                f" {_GEOMETRIES[DIMENSIONS[kind]]}. Is it the right file?"
            )


def _first_rows(file: File, row_group: int, plan: Plan) -> Iterator[pa.RecordBatch]:
    """A small area may fill only some part of its row groups. Damage is left for the load to read again and report."""
    found = 0
    with suppress(DamagedError):
        for batch in read_inside(OpenFile.open(file), [row_group], Area.described_by(plan.area), plan.form, _ROWS):
            if len(batch):
                yield batch
            if (found := found + len(batch)) >= _ROWS / 2:
                return
