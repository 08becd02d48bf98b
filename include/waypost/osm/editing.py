"""Problems as files for OSM's editors. Nothing here uploads."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import osmium

from waypost.osm.reader import readable

# With problem_id, problem_type, priority, message, name, lat and lon; `osm` such as `node/1`; `fix`, which is tags as
# JSON; and `adds_node`, if those are for a new node.
Problems = Sequence[Mapping[str, Any]]

_KINDS = {"node": osmium.osm.NODE, "way": osmium.osm.WAY, "relation": osmium.osm.RELATION}
_TYPES = {kind[0]: kind for kind in _KINDS}
_MAX_TAG_CHARACTERS = 255
# Where a task has no `@id`, MapRoulette takes the digits of its `id` for an OSM object's.
_WITHOUT_DIGITS = str.maketrans("0123456789", "ghijklmnop")
_NOT_IN_XML = dict.fromkeys([*range(32), 0xFFFE, 0xFFFF], " ")


def josm_file(problems: Problems, source: Path, scratch: Path) -> bytes:
    """The missing stops as new nodes, and the source's objects with their id tags corrected."""
    # JOSM then warns before an upload.
    root = Element("osm", version="0.6", generator="Waypost", upload="false")
    changes: dict[str, dict[str, str]] = defaultdict(dict)
    for problem in problems:
        if problem["fix"] and problem["adds_node"]:
            position = {axis: f"{problem[axis]:.7f}" for axis in ("lat", "lon")}
            _tag(
                SubElement(root, "node", position, id=str(-1 - len(root)), action="modify"), json.loads(problem["fix"])
            )
        elif problem["fix"]:
            changes[problem["osm"]] |= json.loads(problem["fix"])
    if changes:
        root.extend(_changed(readable(source, scratch), changes))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def maproulette_file(problems: Problems, evidence: Sequence[str] = ()) -> bytes:
    """A task for each problem. MapRoulette names it by `id`, so a rebuilt challenge keeps it, and opens its `@id`."""
    features = [
        {
            "type": "Feature",
            "id": problem["problem_id"].translate(_WITHOUT_DIGITS),
            **({"@id": problem["osm"]} if problem["osm"] and not problem["adds_node"] else {}),
            "geometry": {"type": "Point", "coordinates": [problem["lon"], problem["lat"]]},
            "properties": {
                name: problem[name] for name in ("problem_id", "problem_type", "priority", "name", "message")
            }
            | {name: problem[name] for name in evidence if problem[name]}
            | ({"relation": f"relation/{problem['relation_id']}"} if problem["relation_id"] else {})
            | {f"suggested:{key}": value for key, value in json.loads(problem["fix"] or "{}").items()},
        }
        for problem in problems
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False).encode()


def _changed(source: osmium.io.File, changes: Mapping[str, Mapping[str, str]]) -> Iterator[Element]:
    """Whole, because an upload replaces the object."""
    for kind, bits in _KINDS.items():
        ids = [int(key.partition("/")[2]) for key in changes if key.startswith(kind)]
        found: dict[int, Element] = {}
        wanted = osmium.filter.IdFilter(one for one in ids if one > 0)
        for one in osmium.FileProcessor(source, bits).with_filter(wanted) if ids else ():
            # Overpass repeats a way's nodes without their tags.
            if len(one.tags):
                found[one.id] = _element(kind, one, changes[f"{kind}/{one.id}"])
        yield from (found[key] for key in sorted(found))


def _element(kind: str, one: Any, tags: Mapping[str, str]) -> Element:
    # JOSM needs a version. A wrong one makes the server refuse the upload, and JOSM offer to merge.
    element = Element(kind, id=str(one.id), version=str(one.version or 1), action="modify")
    if kind == "node":
        element.attrib |= {"lat": f"{one.lat:.7f}", "lon": f"{one.lon:.7f}"}
    for node in one.nodes if kind == "way" else ():
        SubElement(element, "nd", ref=str(node.ref))
    for member in one.members if kind == "relation" else ():
        SubElement(element, "member", type=_TYPES[member.type], ref=str(member.ref), role=member.role)
    for tag in one.tags:
        if tag.k not in (*tags, "@centre"):
            SubElement(element, "tag", k=tag.k, v=tag.v)
    _tag(element, tags)
    return element


def _tag(element: Element, tags: Mapping[str, str]) -> None:
    for key, value in tags.items():
        SubElement(element, "tag", k=key, v=value.translate(_NOT_IN_XML)[:_MAX_TAG_CHARACTERS])
