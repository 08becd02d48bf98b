"""An OSM file in which some of the generated places are mapped, as mappers would have them."""

from pathlib import Path

import duckdb
import numpy as np

from waypost.paths import sql_file
from waypost.samples.overture_rows import render
from waypost.samples.overture_world import Places


def write_osm_places(places: Places, path: Path, share: float = 0.3, edits: int = 0) -> None:
    """An element's id is its place's number plus one. Each of the `edits` changes about a fiftieth of them."""
    mapped = places[places["number"] * 7919 % 1000 < share * 1000]
    with duckdb.connect() as connection, path.open("w", encoding="utf-8") as stream:
        connection.execute("SET enable_progress_bar = false;" + sql_file("samples/overture_macros"))
        stream.write('<osm version="0.6">\n')
        for part in np.array_split(mapped, len(mapped) // 100_000 + 1):
            rows = render(part)
            for name in ("number", "lon", "lat"):
                rows = rows.append_column(name, [np.ascontiguousarray(part[name])])
            connection.register("places", rows)
            elements = connection.execute(sql_file("samples/osm_places"), {"edits": edits}).fetchall()
            stream.writelines(element for (element,) in elements)
        stream.write("</osm>\n")
