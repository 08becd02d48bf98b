"""The stops and public transport routes of an OSM file."""

from pathlib import Path

from waypost.osm.reader import Selection, read_osm
from waypost.stops import tables
from waypost.store.artifacts import Facts
from waypost.store.duck import Duck
from waypost.tabular.text import Reading

TABLES = ("elements", "route_stops", *tables.names(tables.FROM_OSM))
_SELECTION = Selection(
    node_keys=("public_transport", "railway", "highway", "amenity", "aerialway"),
    way_keys=("uic_ref", "aerialway"),
    relation_keys=("type",),
)


def read_osm_extract(duck: Duck, path: Path, _: Reading) -> Facts:
    """An OSM file names its own encoding."""
    read_osm(duck, path, _SELECTION)
    duck.run("stops/sources/osm_stops")
    duck.run("stops/sources/osm_routes")
    return {"counts": {"stops": duck.count("elements"), "routes": duck.count("routes")}}
