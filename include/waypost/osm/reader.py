"""The one OSM reader. libosmium filters XML or PBF into OPL, a line per element, which DuckDB takes apart in bulk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import osmium
from osmium.filter import IdFilter, KeyFilter
from osmium.osm import NODE, RELATION, WAY, osm_entity_bits

from waypost.errors import BadInputError
from waypost.store.blobs import chunks_of
from waypost.store.duck import Duck

_REMARK = re.compile(rb"<remark>([^<]*runtime error[^<]*)")
_MAX_XML_TOKEN_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Selection:
    """An element is read if it has one of the keys listed for its kind."""

    node_keys: Sequence[str]
    way_keys: Sequence[str]
    relation_keys: Sequence[str]


def read_osm(duck: Duck, path: Path, selection: Selection) -> None:
    """Create `osm_elements` (kind n, w or r; id, lat, lon, tags) and the view `osm_members` of its relations.

    A way lies at the centre that Overpass gives it, else at the mean of its nodes that the file has.
    """
    source = _readable(path, duck.scratch)
    keys = {NODE: selection.node_keys, WAY: selection.way_keys, RELATION: selection.relation_keys}
    selected = duck.scratch / "selected.opl"
    filters = {kind: KeyFilter(*keys[kind]) for kind in keys}
    for kind, key_filter in filters.items():
        key_filter.enable_for(kind)
    _write_opl(source, selected, NODE | WAY | RELATION, list(filters.values()))
    duck.run("osm/macros")
    duck.run("osm/elements", opl=str(selected), lines=str(duck.scratch / "lines.parquet"))
    wanted = duck.arrow("SELECT DISTINCT node_id FROM osm_way_nodes")["node_id"].to_pylist()
    if wanted:
        located = duck.scratch / "way_nodes.opl"
        _write_opl(source, located, NODE, [IdFilter([node_id for node_id in wanted if node_id > 0])])
        duck.run("osm/way_positions", opl=str(located))


def _readable(path: Path, scratch: Path) -> osmium.io.File:
    with path.open("rb") as stream:
        start = stream.read(4096)
    if b"OSMHeader" in start[:32]:
        return osmium.io.File(path, "pbf")
    if b"<osm" not in start:
        raise BadInputError("The OSM source is neither OSM XML nor PBF.")
    rewritten = scratch / "source.osm"
    _rewrite_overpass_xml(path, rewritten)
    return osmium.io.File(rewritten, "osm")


def _rewrite_overpass_xml(path: Path, target: Path) -> None:
    """Deal with Overpass's two additions: libosmium would skip an error `remark`, and refuse a way's `center`."""
    with target.open("wb") as stream:
        held = b""
        for chunk in chunks_of(path):
            # Cut before a tag, so that none is split between two chunks.
            whole, bracket, rest = (held + chunk).rpartition(b"<")
            held = bracket + rest
            if len(held) > _MAX_XML_TOKEN_BYTES:
                raise BadInputError(f"The OSM XML has a tag or text longer than {_MAX_XML_TOKEN_BYTES:,} bytes.")
            if remark := _REMARK.search(whole):
                text = " ".join(remark[1].decode(errors="replace").split())[:300]
                raise BadInputError(f"Overpass sent partial data, with the remark: {text}")
            stream.write(whole.replace(b"<center ", b'<nd ref="0" '))
        stream.write(held)


def _write_opl(source: osmium.io.File, target: Path, kinds: osm_entity_bits, filters: list[osmium.BaseFilter]) -> None:
    output = osmium.io.File(target, "opl,add_metadata=false,locations_on_ways=true")
    try:
        with osmium.io.Reader(source, kinds) as reader, osmium.SimpleWriter(output) as writer:
            osmium.apply(reader, *filters, writer)
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        if "Write failed" in str(error):
            raise OSError(str(error)) from None
        raise BadInputError(f"The OSM source is cut off or damaged: {error}") from None
